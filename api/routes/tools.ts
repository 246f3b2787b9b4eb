import type { Queryable } from "../../db/pool";
import { findCatalog } from "../../db/queries/tool-catalog";
import { mayExist, toolCatalog, UNLISTED_TOOLS } from "../../domain/contracts/tool-catalog";
import { InvalidRequest } from "../../domain/validation";
import type { ApiDeps } from "../deps";
import { type Route, route } from "../http/route";

export async function checkToolNames(db: Queryable, names: string[] | null | undefined): Promise<void> {
  if (!names?.length) return;
  const catalog = await findCatalog(db);
  const errors = names.flatMap((name, index) =>
    !catalog || name.endsWith("*") || UNLISTED_TOOLS.includes(name) || mayExist(catalog, name)
      ? []
      : [{ field: `tools.${index}`, message: `names the unknown tool "${name}". GET /tools lists them` }],
  );
  if (errors.length > 0) throw new InvalidRequest(errors.slice(0, 20));
}

export const toolRoutes = ({ db }: ApiDeps): Route[] => [
  route("GET /tools", "List the tools, and the state of each MCP server", {
    returns: toolCatalog,
    handle: async () => (await findCatalog(db)) ?? { items: [], servers: [] },
  }),
];

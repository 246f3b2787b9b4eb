import type { Queryable } from "../../db/pool";
import { findCatalog } from "../../db/queries/tool-catalog";
import { mayExist, toolCatalog, UNLISTED_TOOLS } from "../../domain/contracts/tool-catalog";
import type { ApiDeps } from "../deps";
import { InvalidRequest } from "../http/problems";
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

export function toolRoutes({ db }: ApiDeps): Route[] {
  return [
    route(
      {
        method: "get",
        path: "/tools",
        summary: "List the tools, and the state of each MCP server",
        returns: toolCatalog,
      },
      async () => (await findCatalog(db)) ?? { items: [], servers: [] },
    ),
  ];
}

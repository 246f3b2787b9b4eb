import type { ToolCatalog } from "../../domain/contracts/tool-catalog";
import { json, type Queryable } from "../pool";

export async function publishCatalog(db: Queryable, catalog: ToolCatalog): Promise<void> {
  await db.query(
    "insert into tool_catalog (catalog) values ($1) on conflict (one) do update set catalog = excluded.catalog",
    [json(catalog)],
  );
}

/** Nothing until a worker has published. */
export async function findCatalog(db: Queryable): Promise<ToolCatalog | undefined> {
  const [row] = await db.query<{ catalog: ToolCatalog }>("select catalog from tool_catalog");
  return row?.catalog;
}

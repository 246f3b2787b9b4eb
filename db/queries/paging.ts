import type { Page } from "../../domain/contracts/tasks";

/** `rows` were read with a limit of one more than the page holds. */
export function toPage<Item>(rows: (Item & { seq: number })[], limit: number): Page<Item> {
  return {
    items: rows.slice(0, limit).map((row) => ({ ...row, seq: undefined })),
    nextCursor: rows.length > limit ? String(rows[limit - 1]?.seq) : null,
  };
}

import type { Alert } from "../domain/contracts/alerts";
import type { Page, Task } from "../domain/contracts/tasks";
import { preview } from "../domain/text";
import { connect } from "./find-server";
import { dollars, type Format, localTime, paint, printJson, say, STATUS_COLOUR } from "./output";

type Options = Format & Record<string, string | boolean | undefined>;

async function list<Item>(
  name: "tasks" | "alerts",
  { json, ...query }: Options,
  toRow: (item: Item) => string,
): Promise<void> {
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(query)) if (value !== undefined) search.set(key, String(value));
  const page = await (await connect()).request<Page<Item>>("GET", `/${name}?${search.toString()}`);
  if (json) return printJson(page);
  for (const item of page.items) console.log(toRow(item));
  if (page.items.length === 0) say(`No ${name}.`);
  if (page.nextCursor) say(`For older ones, add --cursor ${page.nextCursor}`);
}

export const listTasks = ({ session, ...options }: Options): Promise<void> =>
  list<Task>("tasks", { ...options, sessionId: session }, ({ id, status, createdAt, usage, input }) =>
    [
      id,
      paint(STATUS_COLOUR[status], status.padEnd(9)),
      localTime(createdAt),
      dollars(usage.costUsd).padStart(8),
      ...(usage.unpricedCalls > 0 ? [`(${usage.unpricedCalls} unpriced)`] : []),
      preview(input, 50),
    ].join("  "),
  );

export const listAlerts = (options: Options): Promise<void> =>
  list<Alert>("alerts", options, ({ createdAt, resolvedAt, kind, message, taskId }) =>
    [
      localTime(createdAt),
      resolvedAt ? paint("dim", "resolved") : paint("red", "open    "),
      `${kind}: ${preview(message, 900)}${taskId ? ` (task ${taskId})` : ""}`,
    ].join("  "),
  );

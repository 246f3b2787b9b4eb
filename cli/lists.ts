import type { Alert } from "../domain/contracts/alerts";
import type { Page, Task } from "../domain/contracts/tasks";
import { preview } from "../domain/text";
import { connect, withQuery } from "./connect";
import { dollars, type Format, localTime, paint, printJson, say, STATUS_COLOUR } from "./output";

interface Paging extends Format {
  limit?: string;
  cursor?: string;
}

export interface TasksOptions extends Paging {
  status?: string;
  session?: string;
}

export interface AlertsOptions extends Paging {
  open?: boolean;
  kind?: string;
}

async function list<Item>(
  name: "tasks" | "alerts",
  { json, ...query }: Format & Record<string, string | boolean | undefined>,
  toRow: (item: Item) => string,
): Promise<void> {
  const page = await (await connect()).request<Page<Item>>("GET", withQuery(`/${name}`, query));
  if (json) return printJson(page);
  for (const item of page.items) console.log(toRow(item));
  if (page.items.length === 0) say(`No ${name}.`);
  if (page.nextCursor) say(`For older ones, add --cursor ${page.nextCursor}`);
}

export const listTasks = ({ session, ...options }: TasksOptions): Promise<void> =>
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

export const listAlerts = (options: AlertsOptions): Promise<void> =>
  list<Alert>("alerts", { ...options }, ({ createdAt, resolvedAt, kind, message, taskId }) =>
    [
      localTime(createdAt),
      resolvedAt ? paint("dim", "resolved") : paint("red", "open    "),
      `${kind}: ${preview(message, 900)}${taskId ? ` (task ${taskId})` : ""}`,
    ].join("  "),
  );

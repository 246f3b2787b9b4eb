import { Badge } from "@mantine/core";
import type { ReactNode } from "react";
import type { TaskStatus } from "../../../domain/tasks";

const COLORS: Record<TaskStatus, string> = {
  queued: "gray",
  running: "blue",
  waiting: "yellow",
  completed: "green",
  failed: "red",
  cancelled: "gray",
};

export function StatusBadge({ status }: { status: TaskStatus }): ReactNode {
  return <Badge color={COLORS[status]}>{status}</Badge>;
}

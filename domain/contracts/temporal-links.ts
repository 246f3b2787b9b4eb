import { workflowIdOf } from "./workflow";

export interface WebUi {
  temporalUiUrl?: string;
  namespace: string;
}

/** Without a run id, the Web UI shows the newest run. */
export function linkToTask(
  { temporalUiUrl, namespace }: WebUi,
  taskId: string,
  temporalRunId?: string | null,
): string | null {
  if (!temporalUiUrl) return null;
  const workflows = `${temporalUiUrl.replace(/\/$/, "")}/namespaces/${encodeURIComponent(namespace)}/workflows`;
  return `${workflows}/${workflowIdOf({ agentId: taskId, run: 1 })}${temporalRunId ? `/${temporalRunId}/timeline` : ""}`;
}

/** What passes between a worker and the thread in which a user's file runs. */
import type { JsonObject, ToolSpec } from "../../../domain/models/model";
import type { Approval } from "../../../domain/settings/tools";

export interface Description {
  spec: ToolSpec;
  readOnly?: boolean;
  idempotent?: boolean;
  approval?: Approval;
  assistants?: string[];
  timeout?: number;
}

export interface Job {
  file: string;
  /** What `durable-butler` resolves to. */
  packageEntry: string;
  cacheFolder: string;
  /** Without it, the thread describes the file's tools. */
  call?: { tool: Description; args: JsonObject; idempotencyKey: string };
}

export type Outcome<Value> = { value: Value } | { error: string };

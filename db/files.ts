import type { Queryable } from "./pool";

export interface Attachment {
  userId: string;
  sessionId: string;
  taskId: string;
  fileIds: string[];
}

export function attachFiles(_tx: Queryable, _attachment: Attachment): Promise<void> {
  return Promise.resolve();
}

/** What the Butler is told about its session's files, or nothing. */
export function describeFiles(_db: Queryable, _sessionId: string): Promise<string> {
  return Promise.resolve("");
}

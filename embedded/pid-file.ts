import fs from "node:fs";
import path from "node:path";
import { findJson, folderId, writePrivate } from "./files";
import { isAlive, type ProcessId } from "./processes";

/** Where a server and its services listen. */
export interface Addresses {
  url?: string;
  temporalAddress?: string;
  temporalUiUrl?: string;
  databaseUrl?: string;
}

export interface RecordedProcess extends ProcessId, Addresses {}

function fileOf(home: string, name: string): string {
  return path.join(home, "run", `${name}.json`);
}

export function recordProcess(home: string, name: string, recorded: RecordedProcess): void {
  writePrivate(fileOf(home, name), JSON.stringify({ ...recorded, homeId: folderId(home) }));
}

/** The process on record, if it still runs. `homeId` keeps a copied home from stopping the original's processes. */
export function findRecordedProcess(home: string, name: string): RecordedProcess | undefined {
  const record = findJson<RecordedProcess & { homeId: string }>(fileOf(home, name));
  const { pid, started, homeId, ...addresses } = record;
  if (!pid || !started || homeId !== folderId(home) || !isAlive({ pid, started })) return undefined;
  return { pid, started, ...addresses };
}

export function forgetProcess(home: string, name: string): void {
  fs.rmSync(fileOf(home, name), { force: true });
}

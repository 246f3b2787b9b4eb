import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { hasSystemCode } from "./errors";
import { waitUntil } from "./wait";

/** A pid can be reused; a pid together with its start time can't. */
export interface ProcessId {
  pid: number;
  started: string;
}

const KILL_TIMEOUT_MS = 10_000;
const hasProc = process.platform === "linux";

/** The live process with this pid. A zombie is not one. */
export function findProcess(pid: number): ProcessId | undefined {
  const started = hasProc ? startFromProc(pid) : startFromPs(pid);
  return started === undefined ? undefined : { pid, started };
}

export function isAlive({ pid, started }: ProcessId): boolean {
  return findProcess(pid)?.started === started;
}

export function findProcessesTitled(prefix: string): ProcessId[] {
  return listTitles()
    .filter(({ title }) => title.startsWith(prefix))
    .flatMap(({ pid }) => findProcess(pid) ?? []);
}

/** Sends each signal in turn, `graceMs` apart, and at last SIGKILL, until the process is gone. */
export async function endProcess(
  target: ProcessId,
  signals: NodeJS.Signals[],
  graceMs: number,
): Promise<void> {
  for (const signal of [...signals, "SIGKILL"]) {
    if (!isAlive(target)) return;
    try {
      process.kill(target.pid, signal);
    } catch (error) {
      if (!hasSystemCode(error, "ESRCH")) throw error;
    }
    if (await waitUntil(() => !isAlive(target), signal === "SIGKILL" ? KILL_TIMEOUT_MS : graceMs)) return;
  }
  throw new Error(`process ${target.pid} does not end`);
}

function startFromProc(pid: number): string | undefined {
  const stat = readProc(`${pid}/stat`);
  if (!stat) return undefined;
  // The program's name, in brackets, may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [state, threads, startTicks] = [fields[0], Number(fields[17]), fields[19]];
  // The main thread shows as a zombie while the others still hold the ports and files.
  if ((state === "Z" || state === "X") && threads <= 1) return undefined;
  return `${readProc("sys/kernel/random/boot_id").trim()}/${startTicks}`;
}

function startFromPs(pid: number): string | undefined {
  const [, state, started] = /^(\S+)\s+(.+)$/.exec(ps("-o", "stat=,lstart=", "-p", String(pid))) ?? [];
  return state?.startsWith("Z") ? undefined : started;
}

function listTitles(): { pid: number; title: string }[] {
  if (hasProc) {
    const pids = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
    return pids.map((pid) => ({ pid: Number(pid), title: readProc(`${pid}/cmdline`) }));
  }
  const rows = [...ps("-axww", "-o", "pid=,command=").matchAll(/^\s*(\d+) (.*)$/gm)];
  return rows.map(([, pid, title = ""]) => ({ pid: Number(pid), title }));
}

function readProc(file: string): string {
  try {
    return fs.readFileSync(`/proc/${file}`, "utf8");
  } catch (error) {
    if (hasSystemCode(error, "ENOENT", "ESRCH", "EACCES", "EPERM")) return "";
    throw error;
  }
}

function ps(...args: string[]): string {
  const { stdout, error } = spawnSync("/bin/ps", args, { encoding: "utf8", env: { LC_ALL: "C", TZ: "UTC" } });
  if (error) throw error;
  return stdout.trim();
}

/** Runs a program in a process group and a folder of its own, and leaves neither behind. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
const STDERR_TAIL_BYTES = 16 * 1024;
const GRACE_MS = 1000;

export interface Invocation {
  args: string[];
  stdin?: string;
  /** Contents by path, for what the program only takes as a file. */
  files?: Record<string, string>;
}

export interface Job {
  program: string;
  /** `folder` is a private place for files, outside the working folder. */
  invoke: (folder: string) => Invocation;
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  signal: AbortSignal;
}

export interface Run {
  /** Why the program was stopped, if it did not end by itself. */
  cutOff?: "timeout" | "abort" | "output";
  /** Its exit code, or the signal that ended it. */
  status: number | string | null;
  stdout: string;
  stderr: string;
}

/** Its stdin ends only if the worker dies, however it dies. */
const GUARD = `
  let group = "";
  process.stdin.on("data", (digits) => (group += digits)).on("close", () => {
    try { if (group) process.kill(-group, "SIGKILL"); } catch {}
    require("node:fs").rmSync(process.argv[1], { recursive: true, force: true, maxRetries: 3 });
  });`;

/** Rejects only if the program could not be started. */
export async function runProgram(job: Job): Promise<Run> {
  const folder = await mkdtemp(join(tmpdir(), "butler-cli-"));
  let guard: ChildProcess | undefined;
  try {
    guard = spawn(process.execPath, ["-e", GUARD, folder], {
      detached: true,
      env: {},
      stdio: ["pipe", "ignore", "ignore"],
    });
    await once(guard, "spawn");
    const { args, stdin = "", files = {} } = job.invoke(folder);
    const cwd = join(folder, "work");
    await mkdir(cwd);
    for (const [path, text] of Object.entries(files)) await writeFile(path, text);

    const child = spawn(job.program, args, { cwd, env: job.env, detached: true });
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    guard.stdin?.on("error", ignore).write(String(child.pid));
    // A program may well end without reading its input.
    child.stdin.on("error", ignore).end(stdin);
    return await watch(child, child.pid, job);
  } finally {
    // A folder that cannot be removed is no reason to lose an answer that is paid for.
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(ignore);
    guard?.kill("SIGKILL");
  }
}

async function watch(child: ChildProcess, group: number, { signal, timeoutMs }: Job): Promise<Run> {
  const exited = new Promise<void>((resolve) => child.once("exit", () => resolve()));
  const closed = new Promise<void>((resolve) => child.once("close", () => resolve()));
  let stop: (reason: Run["cutOff"]) => void = ignore;
  const stopped = new Promise<Run["cutOff"]>((resolve) => (stop = resolve));

  const chunks: Buffer[] = [];
  let bytes = 0;
  let stderr = Buffer.alloc(0);
  child.stdout?.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes > MAX_OUTPUT_BYTES) stop("output");
    else chunks.push(chunk);
  });
  child.stderr?.on("data", (chunk: Buffer) => {
    stderr = Buffer.concat([stderr, chunk]).subarray(-STDERR_TAIL_BYTES);
  });

  const timer = setTimeout(() => stop("timeout"), timeoutMs);
  const onAbort = (): void => stop("abort");
  signal.addEventListener("abort", onAbort);
  if (signal.aborted) onAbort();
  const cutOff = await Promise.race([stopped, exited.then(() => undefined)]);
  clearTimeout(timer);
  signal.removeEventListener("abort", onAbort);

  if (cutOff) {
    // The CLI alone knows the children that it put into other groups, so it gets time to end them.
    signalGroup(group, "SIGTERM");
    await withinGrace(exited);
  }
  signalGroup(group, "SIGKILL");
  // A process that left the group can hold the pipes open for ever.
  await withinGrace(closed);
  for (const pipe of child.stdio) pipe?.destroy();

  return {
    cutOff: cutOff ?? (bytes > MAX_OUTPUT_BYTES ? "output" : undefined),
    status: child.exitCode ?? child.signalCode,
    stdout: Buffer.concat(chunks).toString(),
    stderr: stderr.toString(),
  };
}

function withinGrace(event: Promise<void>): Promise<void> {
  return Promise.race([event, sleep(GRACE_MS, undefined, { ref: false })]);
}

function signalGroup(group: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-group, signal);
  } catch {
    // The group is empty already.
  }
}

function ignore(): void {}

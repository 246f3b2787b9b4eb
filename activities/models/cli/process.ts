/** Runs a program in a process group and a folder of its own, and leaves neither behind. */
import { type ChildProcess, spawn } from "node:child_process";
import { addAbortListener, once } from "node:events";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ProcessGroup, startProcessGroup } from "../../process-group";

export const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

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

/** Cleans up after a worker that dies, even by SIGKILL: it notices because its stdin closes. */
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

    const group = await startProcessGroup(job.program, args, { cwd, env: job.env });
    guard.stdin?.on("error", () => {}).write(String(group.child.pid));
    group.child.stdin.end(stdin);
    return await waitForEnd(group, job);
  } finally {
    // A folder that cannot be removed is no reason to lose an answer that is paid for.
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
    guard?.kill("SIGKILL");
  }
}

async function waitForEnd({ child, stop, stderrTail }: ProcessGroup, job: Job): Promise<Run> {
  let end: (cutOff?: Run["cutOff"]) => void;
  const ended = new Promise<Run["cutOff"]>((resolve) => (end = resolve));
  const chunks: Buffer[] = [];
  let bytes = 0;
  child.stdout.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes > MAX_OUTPUT_BYTES) end("output");
    else chunks.push(chunk);
  });
  child.once("exit", () => end());
  const timer = setTimeout(() => end("timeout"), job.timeoutMs);
  const listener = addAbortListener(job.signal, () => end("abort"));
  const cutOff = await ended;
  clearTimeout(timer);
  listener[Symbol.dispose]();

  // The CLI alone knows the children that it put into other groups, so it gets time to end them.
  await (cutOff ? stop("SIGTERM", "SIGKILL") : stop("SIGKILL"));
  return {
    cutOff: cutOff ?? (bytes > MAX_OUTPUT_BYTES ? "output" : undefined),
    status: child.exitCode ?? child.signalCode,
    stdout: Buffer.concat(chunks).toString(),
    stderr: stderrTail(),
  };
}

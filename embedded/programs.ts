import fs from "node:fs";
import path from "node:path";
import { execa, type Options } from "execa";
import { reasonIn } from "./errors";

export interface Command {
  file: string;
  args: string[];
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  user?: { uid: number; gid: number };
  /** An open file or folder that the program gets as descriptor 3. */
  fd?: number;
}

/** Every program of this name on PATH, in order, with links resolved. */
export function findOnPath(name: string): string[] {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter(Boolean);
  return folders
    .map((folder) => path.resolve(folder, name))
    .filter(isProgram)
    .map((file) => fs.realpathSync(file));
}

export function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** An embedded server sees none of our API keys, nor PG* and TEMPORAL_* variables meant for a client. */
export function serverEnv(extra: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const { PATH, HOME, LD_LIBRARY_PATH } = process.env;
  return { PATH, HOME, LD_LIBRARY_PATH, LC_ALL: "C", ...extra };
}

/** Starts a program. The result never rejects, and the program is not killed when Butler exits. */
export function start(
  command: Command,
  output: "pipe" | number,
  options: Pick<Options, "input" | "detached">,
) {
  const { file, args, cwd, env = process.env, user, fd = "ignore" } = command;
  // execa's types know only the descriptors up to 9.
  const stdio = ["pipe", output, output, fd] as ["pipe", "pipe", "pipe", "ignore"];
  const fixed = { extendEnv: false, reject: false, cleanup: false } as const;
  return execa(file, args, { cwd, env, ...user, stdio, ...fixed, ...options });
}

/** Runs a program to its end and returns its stdout. */
export async function run(command: Command, input = ""): Promise<string> {
  const { failed, stdout, stderr, originalMessage = "" } = await start(command, "pipe", { input });
  if (failed) throw new Error(reasonIn(stderr || stdout || originalMessage));
  return stdout;
}

import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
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

/** Runs a program to its end and returns its stdout. */
export async function run({ file, args, cwd, env, user, fd }: Command, input = ""): Promise<string> {
  const child = spawn(file, args, {
    cwd,
    env: env ?? process.env,
    ...user,
    stdio: ["pipe", "pipe", "pipe", fd ?? "ignore"],
  });
  const output = { stdout: "", stderr: "" };
  child.stdout?.setEncoding("utf8").on("data", (text: string) => (output.stdout += text));
  child.stderr?.setEncoding("utf8").on("data", (text: string) => (output.stderr += text));
  // A program that ends without reading its input is judged by its exit code.
  child.stdin?.on("error", () => undefined).end(input);
  await once(child, "close");
  if (child.exitCode !== 0) throw new Error(reasonIn(output.stderr || output.stdout));
  return output.stdout;
}

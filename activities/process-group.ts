/**
 * A program that is stopped together with the processes that it starts. `execa` signals only the first, which is
 * often `npx` or a shell, and then waits for ever on the pipes that the others hold: see process-group.test.ts.
 */
import { spawn, type SpawnOptionsWithoutStdio } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

const GRACE_MS = 1000;
const STDERR_TAIL_CHARS = 16 * 1024;

export type ProcessGroup = Awaited<ReturnType<typeof startProcessGroup>>;

/** Rejects if the program can't be started. */
export async function startProcessGroup(program: string, args: string[], options: SpawnOptionsWithoutStdio) {
  const child = spawn(program, args, { ...options, detached: true });
  const { pid } = child;
  if (pid === undefined) throw (await once(child, "error"))[0];
  const closed = new Promise((resolve) => child.once("close", resolve));
  let stderrTail = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderrTail = (stderrTail + text).slice(-STDERR_TAIL_CHARS);
  });
  // A program may end without reading its input. Its exit says more than the broken pipe.
  child.stdin.on("error", () => {});

  /** Takes each step in turn, and gives the group a second to end after each. */
  async function stop(...steps: (NodeJS.Signals | "close stdin")[]): Promise<void> {
    for (const step of steps) {
      try {
        if (step === "close stdin") child.stdin.end();
        else process.kill(-Number(pid), step);
      } catch {
        // The group is empty already.
      }
      await Promise.race([closed, sleep(GRACE_MS, undefined, { ref: false })]);
    }
    // A process that left the group can hold the pipes open for ever.
    for (const pipe of child.stdio) pipe?.destroy();
  }
  return { child, stop, stderrTail: (): string => stderrTail };
}

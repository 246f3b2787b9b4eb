import type { Task } from "../domain/contracts/tasks";
import { readInput } from "./input";
import { EXIT, say } from "./output";
import { readMessage } from "./prompt";
import { toTaskCommand, type RunOptions } from "./run";
import { followToEnd, withServer } from "./task-command";

/** On a terminal it ends with 0 at Ctrl-D. In a pipe each line is a message, and the last task gives the code. */
export async function chat(options: RunOptions): Promise<number> {
  const lines = process.stdin.isTTY
    ? undefined
    : (await readInput([])).split("\n").filter((line) => line.trim());
  const history: string[] = [];
  return withServer({ mayStart: true }, async (server) => {
    if (!lines) say("Type a message. Ctrl-D ends the chat.");
    let last: Task | undefined;
    let code: number = EXIT.completed;
    while (!server.signal.aborted) {
      const input = lines ? lines.shift() : await Promise.race([readMessage(history), server.stopped]);
      if (input === undefined) break;
      code = await followToEnd(server, {
        ...toTaskCommand(input, { ...options, session: last?.sessionId ?? options.session }),
        close: (_client, task) => void (last = task),
      });
      // The next line would answer a question, but would only queue behind an approval.
      const canGoOn = code === EXIT.completed || last?.pending.some(({ kind }) => kind === "question");
      if (!lines) say("");
      else if (!canGoOn) break;
    }
    if (lines?.length) say(`Lines not sent: ${lines.length}.`);
    if (last) say(`To go on: butler chat --session ${last.sessionId}`);
    if (server.signal.aborted) return EXIT.interrupted;
    return lines ? code : EXIT.completed;
  });
}

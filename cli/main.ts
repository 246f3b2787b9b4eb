#!/usr/bin/env node
import { Command } from "commander";
import { ButlerError } from "../domain/errors";

// Each command loads its own modules, so that --help does not wait for the server's.
const program = new Command("butler")
  .description("Teams of AI agents that cannot run away, cannot die silently, and can be replayed.")
  .showHelpAfterError("Try butler --help.");

program
  .command("start")
  .description(
    "run the API and a worker, with embedded Postgres and Temporal unless others are named (the default)",
  )
  .option("--forget-keys", "delete the stored provider keys that the master key does not open")
  .action(async (options: { forgetKeys?: boolean }) => (await import("./server-commands.js")).start(options));

program
  .command("run")
  .description("run one task and print its answer; uses the running server, or starts one for the task")
  .argument("<input...>", "what you want done")
  .option("--session <id>", "continue this session")
  .option("--model <provider/model>", "use this model for every agent")
  .action(async (words: string[], options: { session?: string; model?: string }) => {
    process.exitCode = await (
      await import("./run.js")
    ).run({ input: words.join(" "), sessionId: options.session, model: options.model });
  });

program
  .command("watch")
  .description("run the watchdog's first layer alone; it still alerts when the whole server is down")
  .option("--once", "make one pass, for cron, and exit with 1 if it finds anything")
  .action(async (options: { once?: boolean }) => {
    process.exitCode = await (await import("./server-commands.js")).watch(options);
  });

program
  .command("replay-check")
  .description(
    "replay a live server's open workflows on this version's code, to see that an upgrade strands none",
  )
  .action(async () => {
    process.exitCode = await (await import("./server-commands.js")).replayCheck();
  });

/** Temporal's threads would keep the process alive, but a pipe must first be given all that was written. */
function exit(): void {
  process.stdout.write("", () => process.exit());
}

program
  .parseAsync(process.argv.length > 2 ? process.argv : [...process.argv, "start"])
  .then(exit, (error: unknown) => {
    console.error(error instanceof ButlerError ? error.message : error);
    process.exitCode = 1;
    exit();
  });

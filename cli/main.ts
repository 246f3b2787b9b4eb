#!/usr/bin/env node
import { Command } from "commander";
import { ButlerError } from "../domain/errors";
import type { CouncilOptions } from "./council";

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

const council = program
  .command("council")
  .description("hold a meeting of several models on a topic, and print its document")
  .argument("<topic...>", "what the council should decide")
  .option("--stakes <stakes>", "exploration, specification or execution (default: the host proposes)")
  .option("--seats <count>", "3 to 7 (default: the host proposes)")
  .option("--mode <mode>", "debate, or vote for the cheap form with no rebuttal")
  .option("--deliverable <kind>", "the kind of document, such as a policy")
  .option("--auto-approve", "skip the approval of the direction and the panel")
  .option("--out <folder>", "save the documents and the ballot file in this new or empty folder")
  .action(async (words: string[], options: CouncilOptions) => {
    process.exitCode = await (await import("./council.js")).holdCouncil(words.join(" "), options);
  });

council
  .command("score")
  .description("score a ballot file with no server and no model, and print JSON")
  .argument("<file>", "a ballot file")
  .action(async (file: string) => (await import("./council-score.js")).scoreFile(file));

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

program
  .command("migrate")
  .description("bring the database's schema up to date, as a start does, and exit")
  .action(async () => (await import("./database-commands.js")).migrate());

program
  .command("backup")
  .description("write the database to one file, and print its path; the server may be running")
  .argument("[file]", "a new file (default: one in the home's backups folder)")
  .action(async (file?: string) => (await import("./database-commands.js")).backup(file));

program
  .command("restore")
  .description("fill the database from a backup; the server must be stopped")
  .argument("<file>", "a file that butler backup wrote")
  .option("--force", "replace what the database holds, after backing that up")
  .action(async (file: string, options: { force?: boolean }) =>
    (await import("./database-commands.js")).restore(file, options),
  );

const users = program.command("users").description("add users and API keys, directly in the database");

users
  .command("add")
  .description("add a user, and print their first API key")
  .argument("<name>", "letters, digits and _ . @ -")
  .option("--admin", "make them an admin instead of a member")
  .action(async (name: string, options: { admin?: boolean }) =>
    (await import("./database-commands.js")).addUser(name, options),
  );

users
  .command("key")
  .description("print a new API key for a user; their other keys stay valid")
  .argument("<name>", "the user's name, such as local")
  .action(async (name: string) => (await import("./database-commands.js")).addKey(name));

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

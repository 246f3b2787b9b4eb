import type { Command } from "commander";
import type { Format } from "../output";
import type { StartOptions } from "../server-commands";
import { declare, exitWith } from "./command";

const load = () => import("../server-commands.js");
const FORGET_KEYS = [
  "--forget-keys",
  "delete the stored provider keys that the master key does not open",
] as const;
const SERVICES = "DATABASE_URL=postgres://db/butler TEMPORAL_ADDRESS=temporal:7233";

export function declareServerCommands(program: Command): void {
  program.commandsGroup("Server:");

  declare(program, "start", {
    summary: "run the API and a worker (the default)",
    details: "Postgres and Temporal are embedded, unless DATABASE_URL and TEMPORAL_ADDRESS name others.",
    examples: ["start", "BUTLER_PORT=8080 butler start"],
  })
    .option(...FORGET_KEYS)
    .action(async (options: StartOptions) => (await load()).start(options));

  for (const [role, summary] of [
    ["api", "run the API alone"],
    ["worker", "run a worker alone"],
  ] as const) {
    declare(program, role, {
      summary,
      details: "It needs DATABASE_URL and TEMPORAL_ADDRESS.",
      examples: [`${SERVICES} butler ${role}`],
    })
      .option(...FORGET_KEYS)
      .action(async (options: StartOptions) => (await load()).start(options, role));
  }

  declare(program, "watch", {
    summary: "run the watchdog's first layer alone",
    details: "It still alerts when the whole server is down.",
    examples: ["watch", "watch --once --json"],
  })
    .option("--once", "make one pass, for cron, and exit with 1 if it finds anything")
    .action(async (options: Format & { once?: boolean }) => exitWith((await load()).watch(options)));

  declare(program, "replay-check", {
    summary: "see which open workflows an upgrade would start anew",
    details: "It replays a live server's open workflows on this version's code.",
    examples: ["replay-check"],
  }).action(async (options: Format) => exitWith((await load()).replayCheck(options)));
}

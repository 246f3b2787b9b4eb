import type { Command } from "commander";
import { declare, lazily } from "./command";

const load = () => import("../database-commands.js");

export function declareDatabaseCommands(program: Command): void {
  program.commandsGroup("Database:");

  declare(program, "migrate", {
    summary: "bring the schema up to date, as a start does",
    examples: ["migrate"],
  }).action(lazily(load, "migrate"));

  declare(program, "backup", {
    summary: "write the database to one file",
    details: "It prints the file's path. The server may be running.",
    examples: ["backup", "backup friday.dump"],
  })
    .argument("[file]", "a new file (default: one in the home's backups folder)")
    .action(lazily(load, "backup"));

  declare(program, "restore", {
    summary: "fill the database from a backup",
    details: "The server must be stopped.",
    examples: ["restore friday.dump --force"],
  })
    .argument("<file>", "a file that butler backup wrote")
    .option("--force", "replace what the database holds, after backing that up")
    .action(lazily(load, "restore"));

  const users = program
    .command("users")
    .description("add users and API keys")
    .addHelpText("after", "\nExamples:\n  $ butler users add ops --admin\n  $ butler users key local");

  declare(users, "add", {
    summary: "add a user, and print their first API key",
    examples: ["users add ops --admin"],
  })
    .argument("<name>", "letters, digits and _ . @ -")
    .option("--admin", "make them an admin instead of a member")
    .action(lazily(load, "addUser"));

  declare(users, "key", {
    summary: "print a new API key for a user",
    details: "Their other keys stay valid.",
    examples: ["users key local"],
  })
    .argument("<name>", "the user's name, such as local")
    .action(lazily(load, "addKey"));
}

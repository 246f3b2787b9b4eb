import type { Command } from "commander";
import { declare, exitWith } from "./command";

export function declareTaskCommands(program: Command): void {
  program.commandsGroup("Tasks:");

  declare(program, "run", {
    summary: "run one task and print its answer",
    details: "It uses the running server, or starts one for the task.",
    examples: ['run "Plan five days in Kyoto"'],
  })
    .argument("<input...>", "what you want done")
    .option("--session <id>", "continue this session")
    .option("--model <provider/model>", "use this model for every agent")
    .action(async (words: string[], options: { session?: string; model?: string }) =>
      exitWith(
        (await import("../run.js")).run({
          input: words.join(" "),
          sessionId: options.session,
          model: options.model,
        }),
      ),
    );
}

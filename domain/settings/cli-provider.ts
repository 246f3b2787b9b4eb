import { z } from "zod";
import { interval } from "../duration";

const PRESETS = ["claude", "codex", "gemini", "copilot", "grok"] as const;
export type CliPreset = (typeof PRESETS)[number];

const COMMAND = 'must be a list of a program and its arguments, such as ["my-agent", "--quiet"]';

const command = z
  .array(
    z.string(COMMAND).refine((word) => !word.includes("\0"), "must not hold NUL"),
    COMMAND,
  )
  .refine(([program]) => program?.trim(), { error: COMMAND, abort: true })
  // The program starts in an empty folder, where a relative path leads nowhere, and no shell expands `~`.
  .refine(
    ([program = ""]) => program.startsWith("/") || !program.includes("/"),
    "must start with a program on the PATH or with an absolute path",
  );

const variableName = z
  .string()
  .regex(/^[a-z_]\w*$/i, 'must be the name of a variable, such as "GH_TOKEN", with no value')
  .refine(
    (name) => !/^(BUTLER_|TEMPORAL_|DATABASE_URL$|PGPASSWORD$)/.test(name),
    "is one of Butler's own variables, which no CLI gets",
  );

/** A `[providers.NAME]` table of butler.toml. It names a program to run, so it never comes over HTTP. */
export const cliProvider = z
  .strictObject({
    kind: z.literal("cli", 'must be "cli"'),
    preset: z.enum(PRESETS, `must be one of ${PRESETS.join(", ")}`).optional(),
    command: command.optional(),
    timeout: interval.prefault("10m"),
    passEnv: z.array(variableName, 'must be a list of names, such as ["GH_TOKEN"]').default([]),
  })
  .refine((provider) => provider.preset ?? provider.command, "needs a preset or a command");

/** `timeout` is in milliseconds. */
export type CliProvider = z.infer<typeof cliProvider>;

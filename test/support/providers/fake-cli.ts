import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createCliAdapter } from "../../../activities/models/cli";
import type { ModelRequest } from "../../../domain/models/model";
import { cliProvider } from "../../../domain/settings/cli-provider";

const root = mkdtempSync(join(tmpdir(), "fake-cli-"));
afterAll(() => rmSync(root, { recursive: true, force: true }));

export const REQUEST: ModelRequest = {
  model: "default",
  system: "Be brief.",
  tools: [],
  messages: [{ role: "user", text: "Capital of France?" }],
  maxOutputTokens: 100,
};

/** A CLI that runs `body`. There, `report(more)` tells the test what the CLI was given. */
export function fakeCli(body: string, table: object = {}) {
  const folder = mkdtempSync(join(root, "cli-"));
  const [script, seenFile] = [join(folder, "cli.js"), join(folder, "seen.json")];
  writeFileSync(
    script,
    `const fs = require("node:fs");
    const { spawn } = require("node:child_process");
    function report(more) {
      const args = process.argv.slice(2);
      const files = args.filter((arg) => arg.startsWith("/")).map((path) => fs.readFileSync(path, "utf8"));
      const seen = { args, files, stdin: fs.readFileSync(0, "utf8"), env: process.env, pid: process.pid,
        cwd: process.cwd(), listing: fs.readdirSync("."), ...more };
      fs.writeFileSync(__dirname + "/draft", JSON.stringify(seen));
      fs.renameSync(__dirname + "/draft", __dirname + "/seen.json");
    }
    ${body}`,
  );
  const provider = cliProvider.parse({ kind: "cli", command: [process.execPath, script], ...table });
  const streamed: string[] = [];
  return {
    provider,
    streamed,
    hasReported: () => existsSync(seenFile),
    seen: () => JSON.parse(readFileSync(seenFile, "utf8")),
    ask: (request: Partial<ModelRequest> = {}, signal = new AbortController().signal) =>
      createCliAdapter("mine", provider)(
        { ...REQUEST, ...request },
        { signal, stallTimeoutMs: 1, onText: (text) => streamed.push(text) },
      ),
  };
}

/** An orphan that has ended stays a zombie until init collects it. */
export function isRunning(pid: number): boolean {
  const table = execFileSync("ps", ["-A", "-o", "pid=,stat="], { encoding: "utf8" });
  return new RegExp(`^ *${pid} +[^Z ]`, "m").test(table);
}

export async function until(condition: () => boolean): Promise<void> {
  const deadline = Date.now() + 10_000;
  while (!condition()) {
    if (Date.now() > deadline) throw new Error(`Never true: ${String(condition)}`);
    await sleep(20);
  }
}

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { loadSettings } from "../../../server/load-settings";

const folder = mkdtempSync(path.join(tmpdir(), "butler-settings-"));
afterAll(() => rmSync(folder, { recursive: true }));

function load(toml: string | Buffer, env = {}) {
  writeFileSync(path.join(folder, "butler.toml"), toml);
  return loadSettings({ BUTLER_CONFIG: path.join(folder, "butler.toml"), ...env });
}

test("the manual's butler.toml holds the real defaults", () => {
  const manual = readFileSync(path.join(__dirname, "../../../docs/settings.md"), "utf8");
  expect(load(/```toml\n([^]*?)```/.exec(manual)![1]!)).toEqual(load(""));
});

test("a file saved on Windows reads the same", () => {
  const clean = '[limits]\nmaxDepth = 1\nmaxActiveTime = "90s"\n';
  expect(load(`\uFEFF${clean.replaceAll("\n", "\r\n")}`)).toEqual(load(clean));
  expect(load(clean).limits).toMatchObject({ maxDepth: 1, maxActiveTime: 90_000, maxRounds: 3 });
});

test("a blank variable counts as not set, and a pasted key loses its line break", () => {
  expect(load("", { BUTLER_PORT: "", OPENAI_BASE_URL: " ", OPENAI_API_KEY: "sk-1\n" }).env).toMatchObject({
    BUTLER_PORT: 3000,
    OPENAI_BASE_URL: undefined,
    OPENAI_API_KEY: "sk-1",
  });
});

test.each([
  ["[limits]\nmax_depth = 2", {}, "limits.max_depth: unknown key"],
  ["[limit]\nmaxDepth = 2", {}, "limit: unknown key"],
  ["[env]\nBUTLER_PORT = 1", {}, "env: unknown key"],
  ["[tasks]\nanswerWithin = 60", {}, "tasks.answerWithin: must be a duration"],
  ['[tasks]\nanswerWithin = "60"', {}, "tasks.answerWithin: must be a duration"],
  ["[tasks]\n\nanswerWithin = 7d", {}, "line 3"],
  ['[prices."gpt"]\ninput = 1\noutput = 1', {}, "provider/model"],
  [Buffer.from("\uFEFF[limits]", "utf16le"), {}, "Save it as UTF-8"],
  ["[limits]\nmaxDepth\u00A0= 2", {}, /line 2: .*non-breaking space/],
  ["[limits]\nroundScope = “task”", {}, /line 2: .*curly quote/],
  ["", { BUTLER_PORT: "http" }, "BUTLER_PORT: must be a port"],
  ["", { OPENAI_BASE_URL: "localhost:11434" }, "OPENAI_BASE_URL: must be an http"],
  ['[server]\nallowedHosts = ["*"]', {}, "no wildcard"],
  ["", { DATABASE_URL: "postgres://me:pa#ss@localhost:5432/db" }, "DATABASE_URL: is not a valid URL"],
  ["", { BUTLER_CONFIG: "missing.toml" }, "missing.toml"],
])("%j with %j is refused in one line", (toml, env, cause) => {
  expect(() => load(toml, env)).toThrow(
    expect.objectContaining({ message: expect.stringMatching(/^[^\n]+$/) }),
  );
  expect(() => load(toml, env)).toThrow(cause);
});

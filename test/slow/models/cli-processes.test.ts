import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fakeCli, isRunning, REQUEST, until } from "../../support/providers/fake-cli";

const LINGER = "setTimeout(() => {}, 40_000);";
const IGNORE_SIGTERM = "process.on('SIGTERM', () => {});";

/** The grandchild ignores SIGTERM and holds the CLI's stdout open. */
function withGrandchild(then: string, detached = false): string {
  return `
    const grandchild = spawn(process.execPath, ["-e", "${IGNORE_SIGTERM} process.send('up'); ${LINGER}"],
      { stdio: ["ignore", "inherit", "inherit", "ipc"], detached: ${detached} });
    grandchild.on("message", () => { report({ grandchild: grandchild.pid }); ${then} });`;
}

async function expectNothingLeft({ pid, grandchild, cwd }: any): Promise<void> {
  await until(() => !isRunning(pid) && !isRunning(grandchild) && !existsSync(dirname(cwd)));
}

test("a time-out kills the CLI and its grandchild", async () => {
  const cli = fakeCli(withGrandchild(LINGER), { timeout: "3s" });
  await expect(cli.ask()).rejects.toMatchObject({
    code: "provider_unavailable",
    message: expect.stringContaining("timeout of 3 seconds"),
    details: { rejected: false },
  });
  await expectNothingLeft(cli.seen());
});

test.each([
  ["ends on", ""],
  ["ignores", IGNORE_SIGTERM],
])("a cancel kills a CLI that %s SIGTERM, and its grandchild", async (_, start) => {
  const cli = fakeCli(start + withGrandchild(LINGER));
  const cancel = new AbortController();
  const answer = cli.ask({}, cancel.signal);
  await until(cli.hasReported);
  expect(isRunning(cli.seen().grandchild)).toBe(true);
  cancel.abort();
  await expect(answer).rejects.toThrow("was cancelled");
  await expectNothingLeft(cli.seen());
});

test("a call that is cancelled already starts nothing", async () => {
  const cli = fakeCli("report()");
  await expect(cli.ask({}, AbortSignal.abort())).rejects.toMatchObject({ details: { rejected: true } });
  expect(cli.hasReported()).toBe(false);
});

test("a CLI that answers leaves no grandchild behind", async () => {
  const cli = fakeCli(withGrandchild("console.log('Paris.'); process.exit();"));
  expect((await cli.ask()).text).toBe("Paris.");
  await expectNothingLeft(cli.seen());
});

test("a grandchild that left the group does not hold up the answer", async () => {
  const cli = fakeCli(withGrandchild("console.log('Paris.'); process.exit();", true));
  expect((await cli.ask()).text).toBe("Paris.");
  expect(isRunning(cli.seen().grandchild)).toBe(true);
  process.kill(cli.seen().grandchild, "SIGKILL");
});

test("nothing outlives a worker that is killed", async () => {
  const cli = fakeCli(IGNORE_SIGTERM + withGrandchild(LINGER));
  const source = `
    const { transformFileSync } = require("@swc/core");
    const options = { jsc: { target: "es2022" }, module: { type: "commonjs" } };
    require.extensions[".ts"] = (module, file) => module._compile(transformFileSync(file, options).code, file);
    require("./activities/models/cli").createCliAdapter("mine", ${JSON.stringify(cli.provider)})(
      ${JSON.stringify(REQUEST)}, { signal: new AbortController().signal });`;
  const worker = spawn(process.execPath, ["-e", source], {
    cwd: join(__dirname, "../../.."),
    stdio: "ignore",
  });
  try {
    await until(cli.hasReported);
    expect(isRunning(cli.seen().pid)).toBe(true);
  } finally {
    worker.kill("SIGKILL");
  }
  await expectNothingLeft(cli.seen());
});

test("output past the limit stops the CLI", async () => {
  const cli = fakeCli(withGrandchild(`process.stdout.write("x".repeat(17 * 2 ** 20)); ${LINGER}`));
  await expect(cli.ask()).rejects.toThrow("wrote more than 16 MiB");
  await expectNothingLeft(cli.seen());
});

test("a CLI may be noisy on stderr and leave its input unread", async () => {
  const cli = fakeCli(`process.stderr.write("x".repeat(17 * 2 ** 20)); console.log("Paris.")`);
  const reply = await cli.ask({ messages: [{ role: "user", text: "x".repeat(2 ** 20) }] });
  expect(reply.text).toBe("Paris.");
});

test("the CLI gets an empty folder, its arguments as written, and only allowed variables", async () => {
  const allowed = { https_proxy: "http://proxy.test:3128", CODEX_HOME: "/logins/codex", MY_TOKEN: "mine" };
  const secrets = ["BUTLER_MASTER_KEY", "DATABASE_URL", "OPENAI_API_KEY", "TEMPORAL_API_KEY", "ANY_OTHER"];
  const env = {
    HOME: "/home/me",
    ...allowed,
    ...Object.fromEntries(secrets.map((name) => [name, "s3cret"])),
  };
  const replaced = jest.replaceProperty(process, "env", env);
  const cli = fakeCli("report()", { preset: "codex", passEnv: ["MY_TOKEN", "NOT_SET"] });
  cli.provider.command?.push("$(echo x); *");
  await expect(cli.ask().finally(() => replaced.restore())).rejects.toThrow("gave no answer");

  const seen = cli.seen();
  expect(seen.env).toMatchObject({ HOME: "/home/me", ...allowed });
  expect(Object.values(seen.env)).not.toContain("s3cret");
  expect(seen.args[0]).toBe("$(echo x); *");
  expect(seen.listing).toEqual([]);
  expect(existsSync(seen.cwd)).toBe(false);
});

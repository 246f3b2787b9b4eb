import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import path from "node:path";
import { apiAt } from "../../support/api";
import { badKey, startModel } from "../../support/model";
import { createPlace, type Place } from "../../support/process";
import { gate, until } from "../../support/wait";

let place: Place;
beforeEach(() => {
  place = createPlace();
});
afterEach(() => place.close());

const isRunning = (pid: number) => {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
};

test("with nothing set up, run answers on the demo model; a later start finds the task, and Ctrl-C stops it all", async () => {
  const alone = await place.butler(["run", "Plan five days in Kyoto on NT$30,000"]).exited;
  expect(alone).toMatchObject({ code: 0, stderr: expect.stringContaining("research: Compare") });
  expect(alone.stdout).toMatch(/Kyoto on NT\$30,000[^]*This is a demo.*ANTHROPIC_API_KEY/);

  const server = await place.start();
  const api = apiAt(() => server.url);
  const joined = await place.butler(["run", "Fix", "my", "SQL"]).exited;
  expect(joined.stdout).toContain("**code**");
  const { items } = await api.get("/tasks");
  expect(items.map(({ input }) => input)).toEqual(["Fix my SQL", "Plan five days in Kyoto on NT$30,000"]);
  expect(server.output.stdout).toContain(new URL(items[0].links.temporal).origin);
  expect((await fetch(items[0].links.temporal)).status).toBe(200);
  expect(await api.get("/readyz")).toEqual({ status: "ok" });

  const second = await place.butler(["start"]).exited;
  expect(second).toMatchObject({ code: 1, stderr: expect.stringMatching(/^Another Butler server .*\n$/) });

  const pids = ["postgres", "temporal"].map(
    (name) => JSON.parse(readFileSync(path.join(place.home, "run", `${name}.json`), "utf8")).pid,
  );
  expect(pids.map(isRunning)).toEqual([true, true]);
  expect((await server.stop("SIGINT")).code).toBe(0);
  expect(pids.map(isRunning)).toEqual([false, false]);
});

test("run exits with 1 and the cause when the task fails", async () => {
  const model = await startModel(badKey);
  const { code, stdout, stderr } = await place
    .butler(["run", "Go"], { OPENAI_BASE_URL: model.url })
    .exited.finally(() => model.close());

  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toContain("The task failed (bad_key)");
});

test("two runs that start at once share one server, which stays until both have ended", async () => {
  const answers = { first: gate(), second: gate() };
  const model = await startModel(({ request }) => ({
    text: `Re: ${request}`,
    hold: answers[request].opened,
  }));
  try {
    const [first, second] = ["first", "second"].map((name) => ({
      name,
      ...place.butler(["run", name], { OPENAI_BASE_URL: model.url }),
    }));
    await until(() => model.calls.length === 2);
    const [host, guest] = first!.output.stderr.includes("Using the server")
      ? [second!, first!]
      : [first!, second!];
    // The guest is held up from before its task ends until the host would have left.
    guest.child.kill("SIGSTOP");
    answers[guest.name].open();
    await until(() => model.calls.some(({ open }) => !open));
    answers[host.name].open();
    await until(() => host.output.stderr.includes("Another command")).finally(() =>
      guest.child.kill("SIGCONT"),
    );

    expect(await Promise.all([first!.exited, second!.exited])).toMatchObject([
      { code: 0, stdout: "Re: first\n" },
      { code: 0, stdout: "Re: second\n" },
    ]);
  } finally {
    await model.close();
  }
});

test("a BUTLER_MODEL whose provider is not set up stops the start", async () => {
  expect(await place.butler([], { BUTLER_MODEL: "antropic/x" }).exited).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^Wrong setting. BUTLER_MODEL.*\n$/),
  });
});

test("a port in use stops the start with one line", async () => {
  const other = createServer().listen(0, "127.0.0.1");
  await once(other, "listening");
  const { port } = other.address() as { port: number };

  const { code, stderr } = await place
    .butler([], { BUTLER_PORT: String(port) })
    .exited.finally(() => other.close());

  expect({ code, stderr }).toEqual({
    code: 1,
    stderr: `Port ${port} on 127.0.0.1 is in use. Set BUTLER_PORT or BUTLER_HOST to another.\n`,
  });
});

test("a wrong setting stops the start with one line", async () => {
  writeFileSync(path.join(place.cwd, "butler.toml"), "[limits]\nmaxDepth = 6\n");
  expect(await place.butler([]).exited).toMatchObject({
    code: 1,
    stderr: "Wrong setting. limits.maxDepth: must be at most 5\n",
  });
});

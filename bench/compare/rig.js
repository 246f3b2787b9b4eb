// The processes of a run: one Postgres, one model server, Butler with its embedded Temporal, and the peers.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { randomBytes } = require("node:crypto");
const events = require("node:events");
const { readdirSync, readFileSync, writeFileSync } = require("node:fs");
const path = require("node:path");
const { createInterface } = require("node:readline");
const { inProject } = require("../../scripts/project");

/** Every brake is checked, and none refuses. */
const SETTINGS = `
[server]
requestsPerSecond = 100000
[limits]
maxConcurrent = 1000
dailyCostUsd = 1000000
dailyModelCalls = 100000000
[tasks]
maxUnfinished = 100000
`;

const statOf = (pid) => readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");

/** Linux only. With the process's children, alive or reaped, as Postgres works in those. */
function cpuMs(pid, withChildren = false) {
  const own = (fields, end) => fields.slice(11, end).reduce((total, ticks) => total + Number(ticks) * 10, 0);
  if (!withChildren) return own(statOf(pid), 13);
  const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
    readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ").filter(Boolean),
  );
  return children.reduce((total, child) => total + own(statOf(child), 13), own(statOf(pid), 15));
}

/** The share of CPU time, from now on, that a virtual machine's host gave to others. It is most of the noise. */
function watchSteal() {
  const ticks = () => readFileSync("/proc/stat", "utf8").split(/\s+/).slice(1, 9).map(Number);
  const before = ticks();
  return () => {
    const spent = ticks().map((count, index) => count - before[index]);
    return (100 * spent.at(-1)) / spent.reduce((total, count) => total + count);
  };
}

const memoryMb = (pid) =>
  Math.round(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024);

async function createRig(db, { url: databaseUrl, home, pid: postgresPid }) {
  const children = [];
  async function launch(args, env) {
    const { PATH, HOME, XDG_CACHE_HOME } = process.env;
    const child = spawn(process.execPath, args, {
      cwd: home,
      env: { PATH, HOME, XDG_CACHE_HOME, ...env },
      stdio: ["ignore", "pipe", "inherit"],
    });
    children.push(child);
    for await (const line of createInterface({ input: child.stdout })) {
      const url = /API +(http\S+)/.exec(line)?.[1];
      if (url) return { url, pid: child.pid };
    }
    throw new Error(`${args.join(" ")} did not start.`);
  }

  const model = await launch([path.join(__dirname, "model.js")]);
  const env = { OPENAI_BASE_URL: `${model.url}/v1`, DATABASE_URL: databaseUrl };
  writeFileSync(path.join(home, "butler.toml"), SETTINGS);
  const flags = process.env.BENCH_NODE_FLAGS?.split(" ") ?? [];
  const butler = await launch([...flags, inProject("dist", "cli", "main.js"), "start"], {
    ...env,
    BUTLER_PORT: "0",
    BUTLER_LOG_LEVEL: "error",
  });
  const { findRecordedProcess } = require("../../dist/embedded/pid-file");
  const butlerHome = path.join(home, ".butler");
  const temporalPid = findRecordedProcess(butlerHome, "temporal").pid;
  const ports = JSON.parse(readFileSync(path.join(butlerHome, "run", "ports.json"), "utf8"));

  return {
    db,
    model,
    butler,
    /** What each part has used so far. */
    cpuOf: (server) => ({
      process: cpuMs(server.pid),
      postgres: cpuMs(postgresPid, true),
      temporal: cpuMs(temporalPid),
    }),
    async startPeer(name) {
      await db.query(`create database ${name}_peer`);
      return launch([path.join(__dirname, "peer.js"), name], {
        ...env,
        TEMPORAL_ADDRESS: `127.0.0.1:${ports.temporal}`,
        DATABASE_URL: Object.assign(new URL(databaseUrl), { pathname: `/${name}_peer` }).href,
      });
    },
    /** Fails unless exactly `tasks` tasks reached the model since the last check, each `calls` times. */
    async expectCalls(tasks, calls) {
      const counts = await (await fetch(model.url)).json();
      assert.deepEqual(
        counts.map(([, count]) => count),
        Array(tasks).fill(calls),
      );
    },
    stop: () =>
      Promise.all(
        children
          .filter(({ exitCode }) => exitCode === null)
          .map((child) => child.kill() && events.once(child, "exit")),
      ),
  };
}

const tagFor = (delayMs, shape) => `TASK#${randomBytes(8).toString("hex")}#${delayMs}#${shape}`;

/** Runs `count` tasks, `atOnce` at a time, and returns how long each took and how many ended a second. */
async function drive({ url }, { count, atOnce = 1, delayMs = 0, shape = "team", more = {} }) {
  const times = [];
  let left = count;
  const began = performance.now();
  async function client() {
    while (left-- > 0) {
      const start = performance.now();
      const response = await fetch(`${url}/tasks?wait=120`, {
        method: "POST",
        body: JSON.stringify({ input: tagFor(delayMs, shape), ...more }),
      });
      const task = await response.json();
      times.push(performance.now() - start);
      assert.deepEqual(
        [task.status, task.stoppedBy ?? null],
        [shape === "ask" ? "waiting" : "completed", null],
      );
    }
  }
  await Promise.all(Array.from({ length: atOnce }, client));
  return { times, perSecond: (count * 1000) / (performance.now() - began) };
}

module.exports = { createRig, drive, memoryMb, tagFor, watchSteal };

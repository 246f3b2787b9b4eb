// One L1 pass over 100,000 sessions.
const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { tmpdir } = require("node:os");
const path = require("node:path");
const { describeMachine, summarize, withPostgres } = require("./support");

const RUNS = 7;
const TARGET_MS = 1000;
/** What watchdog.sql plants. */
const EXPECTED = { unanswered: 50 + 20, needs_answer: 20, broken_promise: 20, budget_stopped: 20 };

async function main(db) {
  const { pino } = require("pino");
  const { markAlive, recordPass } = require("../dist/db/queries/watchdog/processes");
  const { parseSettings } = require("../dist/domain/settings");
  const { checkHealth } = require("../dist/workers/watchdog/check-health");

  console.error("Writing 100,000 sessions…");
  await db.query(readFileSync(path.join(__dirname, "watchdog.sql"), "utf8"));
  await db.query("analyze");
  const settings = parseSettings({}, { BUTLER_HOME: path.join(tmpdir(), crypto.randomUUID()) });
  const deps = { db, settings, log: pino({ level: "silent" }), namespace: "default" };
  const self = { id: crypto.randomUUID(), host: "bench", roles: ["api", "worker"] };

  const times = [];
  for (let run = 0; run <= RUNS; run++) {
    await Promise.all([markAlive(db, self), recordPass(db, "l2", "HEARTBEAT_OK")]);
    const startedAt = performance.now();
    const findings = await checkHealth(deps, {});
    times.push(Math.round(performance.now() - startedAt));
    const counts = {};
    for (const { kind } of findings) counts[kind] = (counts[kind] ?? 0) + 1;
    assert.deepEqual(counts, EXPECTED);
  }
  const [{ recoveries }] = await db.query(
    "select count(*) as recoveries from messages where marker = 'recovery'",
  );
  assert.equal(recoveries, 20);

  const { median, min, max } = summarize(times.slice(1));
  console.log(`First pass, with 130 new findings, 20 replays and 20 follow-ups: ${times[0]} ms`);
  console.log(`Later passes: median ${median} ms of ${RUNS} (${min} to ${max})`);
  console.log(describeMachine());
  if (Math.max(...times) >= TARGET_MS) process.exitCode = 1;
}

void withPostgres(5, main);

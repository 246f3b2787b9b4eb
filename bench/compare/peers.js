// The one workload on every server, in interleaved rounds whose order turns.
const { setTimeout: sleep } = require("node:timers/promises");
const { summarize } = require("../support");
const { drive, watchSteal } = require("./rig");

const ROUNDS = 5;
const LOADS = {
  slowOneMs: { count: 3, delayMs: 1000 },
  slowTwentyMs: { count: 20, atOnce: 20, delayMs: 1000 },
  instantOneMs: { count: 20 },
  instantTwentyPerSecond: { count: 80, atOnce: 20 },
};

async function compare(rig) {
  const servers = { butler: rig.butler };
  for (const name of ["langgraph", "dbos", "none", "temporal"]) servers[name] = await rig.startPeer(name);
  const names = Object.keys(servers);
  for (const server of Object.values(servers)) await drive(server, { count: 200, atOnce: 20 });
  await rig.expectCalls(200 * names.length, 5);

  const results = { cpuMsPerTask: {}, stolenPercent: {} };
  for (const load of Object.keys(LOADS)) {
    const { count } = LOADS[load];
    const stolenPercent = watchSteal();
    const samples = Object.fromEntries(names.map((name) => [name, []]));
    for (let round = 0; round < ROUNDS; round++) {
      for (const name of [...names.slice(round % names.length), ...names.slice(0, round % names.length)]) {
        const before = rig.cpuOf(servers[name]);
        const { times, perSecond } = await drive(servers[name], LOADS[load]);
        // What a server does after its last answer is its own cost, and not the next one's.
        await sleep(1000);
        const after = rig.cpuOf(servers[name]);
        await rig.expectCalls(count, 5);
        samples[name].push(load.endsWith("PerSecond") ? perSecond : summarize(times).median);
        if (!load.endsWith("PerSecond")) continue;
        const cpu = (results.cpuMsPerTask[name] ??= { process: 0, postgres: 0, temporal: 0 });
        for (const part of Object.keys(cpu)) cpu[part] += (after[part] - before[part]) / count / ROUNDS;
      }
    }
    results.stolenPercent[load] = stolenPercent();
    results[load] = Object.fromEntries(names.map((name) => [name, summarize(samples[name])]));
  }
  return results;
}

module.exports = { compare };

/** `npm run chaos`: runs tasks while it kills processes at random, then checks that nothing was lost or paid twice. */
import { randomInt } from "node:crypto";
import { Command, InvalidArgumentError } from "commander";
import { stopRequested } from "../../cli/signals";
import { check } from "./checks";
import { startCluster } from "./cluster";
import { makePlan } from "./plan";
import { run } from "./run";

const whole = (min: number, max: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
};

const options = new Command("npm run chaos --")
  .description("Runs tasks while killing workers, Postgres and Temporal. Exits with 1 if a check fails.")
  .option(
    "--seed <n>",
    "chooses who is killed, and after which model call (default: random)",
    whole(0, 2 ** 31),
  )
  .option("--tasks <n>", "how many tasks to run", whole(1, 10_000), 200)
  .option("--kills <n>", "how many processes to kill", whole(0, 1000), 16)
  .parse()
  .opts<{ seed?: number; tasks: number; kills: number }>();

async function main() {
  const { seed = randomInt(2 ** 31), tasks, kills } = options;
  console.log(`Seed ${seed}: ${tasks} tasks, ${kills} kills.`);
  const interrupted = stopRequested().then(() => Promise.reject(new Error("Interrupted.")));
  interrupted.catch(() => {});
  const cluster = await startCluster();
  try {
    const outcome = await Promise.race([run(cluster, makePlan(seed, tasks, kills)), interrupted]);
    const results = await check(cluster, outcome);
    for (const { summary, faults } of results) {
      console.log(`${faults.length > 0 ? "FAILED" : "ok    "} ${summary}`);
      for (const fault of faults.slice(0, 10)) console.log(`         ${fault}`);
    }
    const hasFailed = results.some(({ faults }) => faults.length > 0);
    if (hasFailed) console.error(cluster.logs());
    return hasFailed ? 1 : 0;
  } finally {
    await cluster.close();
  }
}

main().then(
  (code) => process.exit(code),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);

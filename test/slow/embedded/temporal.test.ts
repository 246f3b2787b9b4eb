import fs from "node:fs";
import path from "node:path";
import { Client, Connection } from "@temporalio/client";
import { startTemporal } from "../../../embedded";
import { findProcess } from "../../../embedded/processes";
import { awkwardHome, eventually, optionsFor, started, startOtherButler } from "../../support/embedded";

const start = (home: string) => started(startTemporal({ ...optionsFor(home), searchAttributes: ["Owner"] }));

async function withClient<T>(address: string, use: (client: Client) => Promise<T>) {
  const connection = await Connection.connect({ address });
  return use(new Client({ connection })).finally(() => connection.close());
}

function startWorkflow(address: string, searchAttributes = {}, workflowId = "kept") {
  return withClient(address, (client) =>
    client.workflow.start("waits", { workflowId, taskQueue: "nobody", searchAttributes }),
  );
}

function describeWorkflow(address: string) {
  return withClient(address, (client) => client.workflow.getHandle("kept").describe());
}

test("two homes start side by side, and a killed server comes back with its data", async () => {
  const [one, two] = await Promise.all([start(awkwardHome()), start(awkwardHome())]);
  await startWorkflow(one.address, { Owner: ["ada"] });
  await expect(describeWorkflow(two.address)).rejects.toThrow(/not found/);
  expect(one.uiUrl).not.toBe(two.uiUrl);
  expect((await fetch(two.uiUrl)).status).toBe(200);

  const pid = one.pid()!;
  process.kill(pid, "SIGKILL");
  await eventually(() => expect([pid, undefined]).not.toContain(one.pid()));
  await eventually(async () => {
    expect((await describeWorkflow(one.address)).searchAttributes).toEqual({ Owner: ["ada"] });
  });

  await Promise.all([one.stop(), two.stop()]);
  expect([one.pid(), two.pid()]).toEqual([undefined, undefined]);
});

test("a server left by a killed Butler is replaced, keeps its data and learns new attributes", async () => {
  const home = awkwardHome();
  const crashed = await startOtherButler(home, "temporal");
  await crashed.kill();
  await startWorkflow(crashed.temporal.address);

  const temporal = await start(home);

  await startWorkflow(temporal.address, { Owner: ["ada"] }, "new");
  expect(findProcess(crashed.temporal.pid)).toBeUndefined();
  expect((await describeWorkflow(temporal.address)).status.name).toBe("RUNNING");
});

test("a first start that was cut short is begun again", async () => {
  const home = awkwardHome();
  fs.mkdirSync(path.join(home, "temporal"), { recursive: true });
  fs.writeFileSync(path.join(home, "temporal", "first-start-unfinished"), "");
  fs.writeFileSync(path.join(home, "temporal", "temporal.db"), "half a database");

  const temporal = await start(home);

  expect(await startWorkflow(temporal.address)).toMatchObject({ workflowId: "kept" });
});

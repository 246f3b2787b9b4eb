import { Client, Connection } from "@temporalio/client";
import { backUp } from "../../../server/operations/backup";
import { restore } from "../../../server/operations/restore";
import { apiAt } from "../../support/api";
import { createDatabase } from "../../support/database";
import { ask, say, startModel } from "../../support/model";
import { closing, newPlace, optionsIn } from "../../support/operations";
import { environmentFor } from "../../support/server";
import { until } from "../../support/wait";

test("with the operator's Temporal, newer workflows are ended and restored tasks get new runs", async () => {
  const model = closing(
    await startModel(({ turn, news }) => (turn === 1 ? ask("Which city?") : say(`Heard: ${news.join()}`))),
  );
  const database = await createDatabase();
  await database.close();
  const toml = { temporal: { taskQueue: database.name }, recovery: { reconcileEvery: "200ms" } };
  const env = environmentFor(database.url, model);
  const place = newPlace(toml, env);
  const options = optionsIn(place, env, toml);
  const client = new Client({
    connection: closing(await Connection.connect({ address: env.TEMPORAL_ADDRESS })),
  });
  let server = await place.start();
  const api = apiAt(() => server.url);
  async function answer(id: string, text: string) {
    const { pending } = await api.settled(id);
    return api.post(`/tasks/${id}/answers?wait=50`, { requestId: pending[0]!.id, text });
  }

  const first = await api.run("Book a hotel");
  const file = await backUp(options);
  await answer(first.id, "Kyoto");
  const newer = await api.run("Book a train");
  await until(async () => (await client.workflow.count(`WorkflowId = 'task-${newer.id}'`)).count);
  await expect(restore(options, file, true)).rejects.toThrow("is using the database");
  await server.stop();

  const scratch = await createDatabase({ empty: true });
  await scratch.close();
  const beside = optionsIn(place, { ...env, DATABASE_URL: scratch.url }, toml);
  await expect(restore(beside, file, false)).rejects.toThrow("Temporal has running tasks");

  await restore(options, file, true);
  expect((await client.workflow.getHandle(`task-${newer.id}`).describe()).status.name).toBe("TERMINATED");
  server = await place.start();
  expect(await answer(first.id, "Nara")).toMatchObject({ output: "Heard: Nara" });
});

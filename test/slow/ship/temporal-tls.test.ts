import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { connectClient, registerSearchAttributes, targetFromEnvironment } from "../../../server/temporal";
import { apiAt } from "../../support/api";
import { createDatabase } from "../../support/database";
import { startModel } from "../../support/model";
import { createPlace, type Place, ROOT } from "../../support/process";
import { environmentFor } from "../../support/server";
import { SERVER_NAME, startTlsProxy } from "../../support/tls-proxy";

let database: Awaited<ReturnType<typeof createDatabase>>;
let model: Awaited<ReturnType<typeof startModel>>;
let proxy: Awaited<ReturnType<typeof startTlsProxy>>;
let place: Place;
let env: Record<string, string | undefined>;

beforeAll(async () => {
  [database, model] = await Promise.all([createDatabase(), startModel()]);
  place = createPlace({ temporal: { taskQueue: database.name } });
  proxy = await startTlsProxy(place.cwd, "secret");
  env = {
    ...environmentFor(database.url, model),
    TEMPORAL_ADDRESS: proxy.address,
    // As read from a file.
    TEMPORAL_API_KEY: "secret\n",
    TEMPORAL_TLS_SERVER_NAME: SERVER_NAME,
    TEMPORAL_TLS_SERVER_CA_CERT_DATA: readFileSync(proxy.file("ca.pem"), "utf8"),
    TEMPORAL_TLS_CLIENT_CERT_PATH: proxy.file("client.pem"),
    TEMPORAL_TLS_CLIENT_KEY_PATH: proxy.file("client.key"),
  };
});

afterAll(async () => {
  await Promise.all([place.close(), model.close(), database.close()]);
  proxy.close();
});

test("a task runs through mutual TLS with an API key, and the worker's health check follows the worker", async () => {
  const health = () =>
    promisify(execFile)(process.execPath, [path.join(ROOT, "dist/workers/worker-health.js")], {
      cwd: place.cwd,
      env,
    }).then(
      () => "healthy",
      ({ stderr }) => stderr,
    );
  const server = await place.start(env);

  expect(await apiAt(() => server.url).run("Plan")).toMatchObject({ status: "completed" });
  // The first comes from the client, and the others from the worker's native connection.
  expect([...proxy.passed]).toEqual(
    expect.arrayContaining([
      "StartWorkflowExecution",
      "PollWorkflowTaskQueue",
      "RespondActivityTaskCompleted",
    ]),
  );
  expect(await health()).toBe("healthy");

  await server.stop();
  expect(await health()).toMatch(/no worker on this host has a recent heartbeat/i);
});

test.each([
  [{ TEMPORAL_API_KEY: "other" }, /UNAUTHENTICATED: wrong key/],
  [{ TEMPORAL_NAMESPACE: "missing" }, /namespace "missing" can't be used.*not found/],
  [{ TEMPORAL_TLS_CLIENT_KEY_PATH: " " }, /set both TEMPORAL_TLS_CLIENT_CERT_PATH and/],
  [{ TEMPORAL_TLS_CLIENT_KEY_PATH: "nowhere.key" }, /Wrong setting for Temporal.*nowhere\.key/],
])("%j is refused with its cause", async (wrong, cause) => {
  async function start() {
    const client = await connectClient(targetFromEnvironment({ ...env, ...wrong }));
    await registerSearchAttributes(client).finally(() => client.connection.close());
  }
  await expect(start()).rejects.toThrow(cause);
});

test("an API key alone turns TLS on", () => {
  const { connection } = targetFromEnvironment({
    TEMPORAL_ADDRESS: proxy.address,
    TEMPORAL_API_KEY: "secret",
  });
  expect(connection.tls).toBeTruthy();
});

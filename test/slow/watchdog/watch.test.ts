/** `butler watch`, as real processes beside a real server with its embedded services. */
import { findRunningServer } from "../../../embedded/home-lock";
import { apiAt } from "../../support/api";
import { createPlace, type Place } from "../../support/process";
import { until } from "../../support/wait";
import { useChat } from "../../support/watchdog";

const chat = useChat();
let place: Place;
beforeAll(() => void (place = createPlace({ watchdog: { webhook: chat.url } })));
afterAll(() => place.close());

const watch = (env = {}) => place.butler(["watch", "--once"], env).exited;
const sent = () => chat.posts.map(({ body }) => body.message.split(":")[0]);

test("it is silent while all is well, and then alerts once for each service that goes down", async () => {
  const server = await place.start();
  const { databaseUrl, temporalAddress } = (await findRunningServer(place.home))!;
  const remote = { BUTLER_URL: server.url, DATABASE_URL: databaseUrl, TEMPORAL_ADDRESS: temporalAddress };
  await until(async () => (await apiAt(() => server.url).request("GET", "/readyz")).status === 200);
  for (const result of await Promise.all([watch(), watch({ BUTLER_URL: server.url })]))
    expect(result).toMatchObject({ code: 0, stdout: "" });
  expect(sent()).toEqual([]);

  // A server that is killed leaves its Postgres and Temporal running.
  await server.stop("SIGKILL");
  expect(await watch(remote)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^service_down: API down.*\n$/),
  });
  expect(sent()).toEqual(["API down"]);

  await place.kill("postgres");
  const withoutPostgres = { ...remote, BUTLER_URL: undefined };
  for (let round = 0; round < 2; round++)
    expect(await watch(withoutPostgres)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("Postgres down"),
    });
  expect(sent()).toEqual(["API down", "Postgres down"]);

  await place.kill("temporal");
  expect(await watch(withoutPostgres)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Temporal down"),
  });
  expect(sent()).toEqual(["API down", "Postgres down", "Temporal down"]);
});

test("with nothing running and nothing named, it alerts about its home", async () => {
  expect(await watch()).toMatchObject({ code: 1, stdout: expect.stringContaining("no server is ready") });
  expect(sent()).toEqual(["API down"]);
});

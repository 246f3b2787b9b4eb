/**
 * Pins a release: `npx jiti test/release/record.ts COMMIT NAME` builds that commit, has it store one of everything, and
 * writes recordings/NAME. It needs `sqlite3`. With RELEASE_DIR, it uses that built checkout of the commit.
 */
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { pino } from "pino";
import { lockHome, startPostgres, startTemporal } from "../../embedded";
import { apiAt } from "../support/api";
import { type Model, startModel } from "../support/model";
import { ROOT } from "../support/process";
import { gate, until } from "../support/wait";
import { listRecordedSettings } from "./record-settings";
import * as scenario from "./scenario";
import { readSurface } from "./surface";

type Api = ReturnType<typeof apiAt>;

const TOML = {
  // Temporal's timers can't be moved. These soon lie in the past, so the tests are the same on any later day.
  tasks: { answerWithin: "10m" },
  watchdog: { l1Every: "1s", unansweredAfter: "1s" },
};

function build(commit: string, folder: string): string {
  mkdirSync(folder);
  const archive = execFileSync("git", ["archive", commit], { cwd: ROOT, maxBuffer: Infinity });
  execFileSync("tar", ["-x", "-C", folder], { input: archive });
  execFileSync("npm", ["run", "build"], { cwd: folder, stdio: "inherit" });
  return folder;
}

async function storeEverything(api: Api, model: Model, receiverUrl: string) {
  let isTroubled = false;
  const failure = gate();
  model.play(scenario.script(() => isTroubled, failure.opened));
  const provider = { kind: "openai-compatible", baseUrl: model.url, apiKey: scenario.PROVIDER_KEY };
  await api.post("/providers", { ...provider, name: "stored", model: "usual" });
  await api.post("/assistants", {
    name: "legal",
    description: "Reads contracts.",
    prompt: "Cite the clause.",
  });
  await api.post("/routes", { assistant: "legal", model: "stored/routed" });
  await api.post("/memories", { key: "diet", text: scenario.MEMORY });
  const upload = await api.request("POST", `/files?name=${scenario.FILE.name}`, scenario.FILE.text, {
    "content-type": "text/csv",
  });

  /** Approves what it asks, until `isFarEnough`. */
  async function convene(isFarEnough: (task: any) => unknown) {
    const { id } = await api.post("/councils", scenario.COUNCIL);
    return until(async () => {
      const task = await api.get(`/tasks/${id}`);
      if (isFarEnough(task)) return task;
      if (task.pending[0])
        await api.post(`/tasks/${id}/answers`, { requestId: task.pending[0].id, approved: true });
    });
  }
  const finishedCouncil = await convene(({ status }) => status === "completed");
  isTroubled = true;
  const waitingCouncil = await convene(({ status }) => status === "waiting");
  const positions = () => model.calls.filter((made) => scenario.nameOf(made).includes("position")).length;
  const before = positions();
  const debatingCouncil = await convene(() => positions() === before + scenario.COUNCIL.seats.length);

  const finished = await api.run({
    input: "#finished",
    files: [upload.body.id],
    callbackUrl: `${receiverUrl}/callback`,
  });
  const { body: keyed } = await api.request("POST", "/tasks?wait=50", ...scenario.KEYED);
  const delegating = await api.start("#delegating");
  const approval = await api.run("#approval");
  const question = await api.run("#question");
  const failed = await api.start("#failed");
  const queued = await api.start({ input: "#queued", sessionId: failed.sessionId });
  failure.open();
  await until(async () => (await api.get("/alerts")).items.some(({ taskId }) => taskId === failed.id));
  await until(() => model.calls.filter(({ open }) => open).length === 2);

  const yearly = await api.post("/schedules", {
    input: "#yearly",
    cron: "0 9 1 7 *",
    timeZone: "Asia/Taipei",
  });
  const at = new Date(Date.now() + scenario.DOWNTIME_MS / 2).toISOString();
  const due = await api.post("/schedules", { input: "#due", at });

  const councils = { finishedCouncil, waitingCouncil, debatingCouncil };
  const tasks = { ...councils, finished, keyed, delegating, approval, question, failed, queued };
  const things = Object.entries({ ...tasks, yearly, due, file: upload.body });
  // The alerts are read first, before the watchdog of the server that reads them can add one.
  const routes = [
    "/alerts",
    ...Object.values(tasks).flatMap(({ id, sessionId }) => [
      ...["", "/steps?limit=1000", "/audit"].map((part) => `/tasks/${id}${part}`),
      `/sessions/${sessionId}`,
    ]),
    ...Object.values(councils).flatMap(({ id }) => [`/councils/${id}`, `/councils/${id}/ballots`]),
    `/councils/${finishedCouncil.id}/documents/deliverable.md`,
    `/tasks/${finished.id}/events`,
    `/files/${upload.body.id}/content`,
    ..."/files /memories /schedules /routes /users/me /callbacks/secret".split(" "),
    "/providers/stored",
    "/assistants/legal",
  ];
  return { ids: Object.fromEntries(things.map(([name, { id }]) => [name, id])), routes };
}

/** Plain statements, which any Postgres takes with no psql. */
function dump(url: string, binDir = ""): string {
  const args = ["--inserts", "--no-owner", "--no-acl", url];
  const sql = execFileSync(path.join(binDir, "pg_dump"), args, { encoding: "utf8", maxBuffer: Infinity });
  return sql.replace(/^(\\(un)?restrict |SET \w+_timeout |SELECT pg_catalog\.set_config).*\n/gm, "");
}

/** Failures in histories have stack traces. A path is overwritten at its own length, which keeps the file whole. */
function readTemporalStore(home: string, releaseDir: string): Buffer {
  const file = path.join(home, "temporal", "temporal.db");
  // Folds the write-ahead log into the file, and drops what was deleted.
  execFileSync("sqlite3", [file, "vacuum"]);
  const bytes = readFileSync(file, "latin1").replaceAll(releaseDir, "x".repeat(releaseDir.length));
  return Buffer.from(bytes, "latin1");
}

async function record(commit: string, name: string, scratch: string, cleanUps: (() => unknown)[]) {
  const releaseDir = process.env.RELEASE_DIR ?? build(commit, path.join(scratch, "release"));
  const home = path.join(scratch, "services");
  const lock = await lockHome(home);
  const options = { home, log: pino({ level: "silent" }), say: console.error };
  const postgres = await startPostgres(options);
  const temporal = await startTemporal({ ...options, searchAttributes: [] });
  const [model, receiver] = await Promise.all([startModel(), scenario.startReceiver(503)]);
  const place = scenario.createOperatorPlace(postgres.url, receiver.url, TOML, releaseDir);
  cleanUps.push(...[place, model, receiver].map((each) => () => each.close()));
  cleanUps.push(() => Promise.all([postgres.stop(), temporal.stop()]).then(() => lock.release()));

  let server = await place.start();
  const api = apiAt(() => server.url);
  const { ids, routes } = await storeEverything(api, model, receiver.url);
  await server.stop();

  writeFileSync(path.join(place.cwd, "butler.toml"), "");
  server = await scenario.startApi(place, temporal.address);
  const answers = {};
  for (const route of routes) answers[route] = await scenario.read(api, route);
  const [sql, recordedAt] = [dump(postgres.url, postgres.binDir), new Date().toISOString()];
  const surface = { ...(await readSurface(releaseDir, api)), ...listRecordedSettings(releaseDir) };
  await server.stop();

  const calls = model.calls.filter(({ aborted }) => !aborted).map(scenario.nameOf);
  // It got a 401, so it is not finished.
  calls.splice(calls.indexOf("butler: #failed, turn 2"), 1);
  const recording: scenario.Recording = { commit, recordedAt, ids, calls, answers };
  const portable = (text: string) =>
    text
      .replaceAll(new URL(model.url).origin, scenario.ORIGINS.model)
      .replaceAll(receiver.url, scenario.ORIGINS.receiver);
  const files = {
    "surface.json": JSON.stringify(surface),
    "recording.json": portable(JSON.stringify(recording)),
    "postgres.sql": portable(sql),
    "temporal.db": readTemporalStore(place.home, releaseDir),
  };
  for (const [file, content] of Object.entries(files)) {
    const local = [releaseDir, place.cwd, ROOT, `${tmpdir()}/`].find((each) => content.includes(each));
    if (local) throw new Error(`${file} would hold the path ${local}.`);
  }
  mkdirSync(path.join(scenario.RECORDINGS, name), { recursive: true });
  for (const [file, content] of Object.entries(files))
    writeFileSync(path.join(scenario.RECORDINGS, name, `${file}.gz`), gzipSync(content, { level: 9 }));
}

async function main([commit, name]: string[]) {
  if (!commit || !name) throw new Error("Usage: record.ts COMMIT NAME");
  if (existsSync(path.join(scenario.RECORDINGS, name))) throw new Error(`${name} is recorded already.`);
  const scratch = mkdtempSync(path.join(tmpdir(), "butler-release-"));
  // As root, Postgres runs as another user.
  chmodSync(scratch, 0o755);
  const cleanUps: (() => unknown)[] = [];
  try {
    await record(commit, name, scratch, cleanUps);
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
    rmSync(scratch, { recursive: true, force: true });
  }
}

void main(process.argv.slice(2));

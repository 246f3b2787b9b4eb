/** What the recorder and the tests agree on: the operator's files, the model's script, and the recording's format. */
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { text } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import type { apiAt } from "../support/api";
import { briefOf, meeting } from "../support/council";
import { ask, badKey, type Call, call, delegate, hang, type Reply, say, together } from "../support/model";
import { createPlace, type Place } from "../support/process";

export const RECORDINGS = path.join(__dirname, "recordings");
export const listReleases = () => readdirSync(RECORDINGS);
export const readRecorded = (release: string, file: string) =>
  gunzipSync(readFileSync(path.join(RECORDINGS, release, `${file}.gz`)));

export const PROVIDER_KEY = "not-a-real-provider-key";
export const FILE = { name: "budget.csv", text: "month,yen\n五月,120000\n" };
export const MEMORY = "Is allergic to peanuts";
export const COUNCIL = { topic: "Leave", seats: ["HR", "Finance", "Critic"].map((role) => ({ role })) };
export const KEYED = [{ input: "#keyed" }, { "idempotency-key": "once" }] as const;
/** Stand for the two local servers, whose ports differ each time. */
export const ORIGINS = { model: "http://model.invalid", receiver: "http://receiver.invalid" };
/** The server is taken to have been down this long, in which time a schedule and every retry fall due. */
export const DOWNTIME_MS = 120_000;

const TOOL = `import { appendFileSync } from "node:fs";
import { defineTool, z } from "durable-butler";
export default defineTool({
  name: "pay", description: "Pays a bill.", input: z.object({ yen: z.number() }),
  run({ yen }) { appendFileSync("paid", yen + "\\n"); return "Paid."; },
});`;

/** The only provider is the stored one. Temporal is the home's own. */
export function createOperatorPlace(
  databaseUrl: string,
  receiverUrl: string,
  toml: Record<string, any>,
  root?: string,
) {
  const place = createPlace(
    {
      ...toml,
      web: { allowAddresses: ["127.0.0.1"] },
      watchdog: { ...toml.watchdog, webhook: `${receiverUrl}/alerts` },
    },
    { DATABASE_URL: databaseUrl, BUTLER_MASTER_KEY: "not-a-real-master-key" },
    root,
  );
  mkdirSync(path.join(place.cwd, "tools"));
  writeFileSync(path.join(place.cwd, "tools", "pay.ts"), TOOL);
  return place;
}

/** With no worker, and another Temporal than the home's, so that no task moves while it is read. */
export async function startApi(place: Place, temporalAddress: string) {
  const server = place.butler(["api"], { TEMPORAL_ADDRESS: temporalAddress });
  return { ...server, url: (await server.printed(/API +(\S+)\n/))[1]! };
}

/** Without the links to Temporal's Web UI, whose port differs each time. */
export async function read(api: ReturnType<typeof apiAt>, route: string) {
  const [, streamed] = /^\/tasks\/(.*)\/events$/.exec(route) ?? [];
  const answer = await (streamed ? api.allEvents(streamed) : api.get(route));
  return JSON.parse(
    JSON.stringify(answer, (key, value) => (key === "links" || key === "link" ? undefined : value)),
  );
}

/** Takes callbacks and alerts. */
export async function startReceiver(status: number) {
  const posts: { path?: string; headers: any; body: string }[] = [];
  const server = createServer(async (request, response) => {
    posts.push({ path: request.url, headers: request.headers, body: await text(request) });
    response.writeHead(status).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    posts,
    async close() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}

export const isSpeech = ({ request }: Call) => /^\{"form"/m.test(request);

/** Each message is a tag. What earlier tasks did may stand before it, and the watchdog's own calls have none. */
const tagOf = ({ agent, request }: Call) =>
  agent === "unknown" ? undefined : request.match(/#[a-z-]+/g)?.at(-1);

/** Names a call in words that a change of the prompts leaves alone. */
export function nameOf(made: Call): string {
  if (!isSpeech(made)) return `${made.agent}: ${tagOf(made)}, turn ${made.turn}`;
  const { form, you } = briefOf(made);
  return `council: ${form} by ${you?.role ?? "the host"}`;
}

const FIRST_TURNS: Record<string, Reply> = {
  "#finished": delegate("legal", "#contract"),
  "#delegating": together(delegate("research", "#slow"), delegate("code", "#quick")),
  "#approval": call("pay", { yen: 180 }),
  "#question": ask("Where to?"),
  "#failed": delegate("code", "#before-failure"),
  "#follow-up": together(call("read_file", { name: FILE.name }), delegate("legal", "#second-contract")),
};

/** While `isTroubled`, a child and a council's opposition never get their replies, and one task has a bad key. */
export function script(isTroubled: () => boolean, beforeFailure?: Promise<void>) {
  const speak = meeting({
    position: ({ you }) => (you.opposition && isTroubled() ? { raw: hang() } : undefined),
  });
  return async (made: Call): Promise<Reply> => {
    if (isSpeech(made)) return speak(made);
    const tag = tagOf(made);
    if (!tag) return say("HEARTBEAT_OK");
    if (tag === "#slow" && isTroubled()) return hang();
    if (made.turn === 1) return FIRST_TURNS[tag] ?? say(`Did ${tag.slice(1)}.`);
    if (tag !== "#failed" || !isTroubled()) return say(made.news.join(" | "));
    await beforeFailure;
    return badKey();
  };
}

export interface Recording {
  commit: string;
  recordedAt: string;
  ids: Record<string, string>;
  /** The model calls that the release finished. */
  calls: string[];
  /** What the release answered to these GETs, once its worker had stopped. */
  answers: Record<string, any>;
}

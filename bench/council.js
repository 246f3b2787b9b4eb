// The same meeting with three seats and with seven, on a whole server whose model takes 1 s for every call.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const events = require("node:events");
const { mkdtempSync, rmSync } = require("node:fs");
const { createServer } = require("node:http");
const os = require("node:os");
const path = require("node:path");
const { json } = require("node:stream/consumers");
const { setTimeout: sleep } = require("node:timers/promises");
const { MAIN } = require("../scripts/compile");
const { prepare } = require("../scripts/prepare");
const { describeMachine, summarize } = require("./support");

const RUNS = 3;

/** A Chat Completions server with the demo's replies. */
async function startModel() {
  const { speakInCouncil } = require("../dist/activities/models/demo-council");
  const model = { delayMs: 0 };
  async function reply(request, response) {
    const content = speakInCouncil((await json(request)).messages[1].content);
    await sleep(model.delayMs);
    const chunk = {
      choices: [{ index: 0, delta: { role: "assistant", content }, finish_reason: "stop" }],
      usage: { prompt_tokens: 500, completion_tokens: 50 },
    };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  }
  model.server = createServer((request, response) => void reply(request, response));
  await events.once(model.server.listen(0, "127.0.0.1"), "listening");
  return model;
}

async function addressOf(butler) {
  for await (const text of butler.stdout.setEncoding("utf8").iterator({ destroyOnReturn: false })) {
    const [, url] = /API +(\S+)\n/.exec(text) ?? [];
    if (url) return url;
  }
  throw new Error("Butler did not start.");
}

async function measure(url, seats) {
  const start = performance.now();
  const body = JSON.stringify({ topic: "A leave policy", seats, autoApprove: true });
  const task = await (await fetch(`${url}/councils?wait=240`, { method: "POST", body })).json();
  const seconds = (performance.now() - start) / 1000;
  assert.match(task.output, /^\*\*Passed/);
  // Five speeches of the host's, and three rounds of three turns.
  assert.equal(task.usage.modelCalls, 5 + 9 * seats);
  return seconds;
}

async function main() {
  await prepare();
  const model = await startModel();
  const cwd = mkdtempSync(path.join(os.tmpdir(), "butler-bench-"));
  const { PATH, HOME, XDG_CACHE_HOME } = process.env;
  const OPENAI_BASE_URL = `http://127.0.0.1:${model.server.address().port}/v1`;
  const butler = spawn(process.execPath, [MAIN, "start"], {
    cwd,
    env: { PATH, HOME, XDG_CACHE_HOME, OPENAI_BASE_URL, BUTLER_PORT: "0", BUTLER_LOG_LEVEL: "error" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = events.once(butler, "exit");
  try {
    const url = await addressOf(butler);
    await measure(url, 7);
    model.delayMs = 1000;
    console.log(`${describeMachine()}; ${RUNS} meetings of each size in turn, after one to warm up`);
    const samples = { 3: [], 7: [] };
    for (let run = 0; run < RUNS; run++)
      for (const seats of [3, 7]) samples[seats].push(await measure(url, seats));
    for (const seats of [3, 7]) {
      const { median, min, max } = summarize(samples[seats]);
      console.log(`${seats} seats: median ${median.toFixed(1)} s (${min.toFixed(1)} to ${max.toFixed(1)})`);
    }
    console.log(`ratio: ${(summarize(samples[7]).median / summarize(samples[3]).median).toFixed(2)}`);
  } finally {
    butler.kill();
    await exited;
    model.server.close();
    rmSync(cwd, { recursive: true, force: true });
  }
}

void main();

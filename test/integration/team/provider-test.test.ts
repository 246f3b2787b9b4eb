import { doctor } from "../../../cli/doctor";
import { call, delegate, say, together } from "../../support/model";
import { useButler } from "../../support/server";

const butler = useButler({ env: { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined } });
const add = (more = {}) =>
  butler.post("/providers", { name: "mine", kind: "openai-compatible", baseUrl: butler.model.url, ...more });
const runTest = (body = {}) => butler.post("/providers/mine/test", body);
const refusal = (message) => ({ status: 400, error: { message } });
const rolesOf = ({ body }) => body.messages.map(({ role }) => role);

async function runDoctor() {
  const log = jest.spyOn(console, "log").mockImplementation(() => {});
  process.env.BUTLER_URL = butler.url();
  try {
    return { code: await doctor({}), printed: log.mock.calls.join("\n") };
  } finally {
    delete process.env.BUTLER_URL;
    log.mockRestore();
  }
}

afterEach(() => butler.db.query("delete from routes; delete from assistants; delete from providers"));

test("it sends what a task sends, and then a tool result though no tool was called", async () => {
  await add({ model: "m" });
  await butler.post("/assistants", { name: "poet", description: "Rhymes." });
  await butler.post("/routes", {
    assistant: "butler",
    model: "mine/big",
    settings: { temperature: 0, maxOutputTokens: 900 },
  });
  butler.model.play(() => say("OK"));
  await butler.run("Hello");

  const result = await runTest({ model: "big" });

  const [task, ...tested] = butler.model.calls.map(({ body }) => ({ ...body, messages: body.messages[0] }));
  expect(tested).toEqual([task, task]);
  expect(rolesOf(butler.model.calls[2]!)).toEqual(["system", "user", "assistant", "tool"]);
  expect(result).toMatchObject({
    ok: true,
    warnings: [expect.stringContaining("no known price"), expect.stringContaining("did not call the tool")],
  });
});

test("no tool that the model calls runs", async () => {
  await add({ model: "gpt-6-luna" });
  butler.model.play(() =>
    together(call("write_file", { name: "a.txt", content: "A" }), delegate("code", "Go")),
  );

  expect(await runTest()).toMatchObject({ ok: true, warnings: [] });

  expect(butler.model.calls.map(rolesOf)[1]).toEqual(["system", "user", "assistant", "tool", "tool"]);
  expect(butler.model.calls).toHaveLength(2);
  expect(await butler.db.query("select from steps where kind = 'tool' union all select from files")).toEqual(
    [],
  );
});

test.each([
  [
    "refuses a tool result",
    ({ turn }) => (turn > 1 ? refusal("Unknown role: tool") : say("OK")),
    "invalid_request",
  ],
  ["has too small a window", () => refusal("prompt is too long"), "context_overflow"],
  ["says nothing", () => say(""), "empty_answer"],
  [
    "refuses the cheap tier's settings",
    ({ body }) => (JSON.stringify(body).includes('tokens":77') ? refusal("No") : say("OK")),
    "invalid_request",
  ],
])("it fails on a model that %s", async (_, script, code) => {
  await add({ model: "m" });
  await butler.post("/routes", { tier: "cheap", model: "mine/small", settings: { maxOutputTokens: 77 } });
  butler.model.play(script);
  expect(await runTest()).toMatchObject({ ok: false, code });
});

test("it passes on a model whose slip a task would mend", async () => {
  await add({ model: "m" });
  butler.model.play({ butler: [say(""), call("wait_for_agents"), say("OK")] });
  expect(await runTest()).toMatchObject({ ok: true });
  expect(butler.model.unusedReplies()).toEqual([]);
});

test("the test and doctor fail until each tier has a model", async () => {
  await add();
  butler.model.play(() => say("OK"));
  expect(await runTest({ model: "m" })).toMatchObject({ ok: false, code: "no_provider" });
  expect(await runDoctor()).toMatchObject({
    code: 1,
    printed: expect.stringMatching(/fault.*Models.*strong or the cheap/),
  });

  await butler.post("/routes", { tier: "strong", model: "mine/m" });
  expect(await runTest()).toMatchObject({
    ok: false,
    message: expect.stringContaining("for the cheap tier"),
  });

  await butler.post("/routes", { tier: "cheap", model: "mine/m" });
  expect(await runDoctor()).toMatchObject({
    code: 0,
    printed: expect.stringMatching(/Warning.*no known price/),
  });

  await butler.db.query("delete from providers");
  expect((await butler.get("/routes")).problem).toContain("mine/m fail, as its provider is not set up");
});

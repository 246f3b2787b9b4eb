import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parseAssistantFile } from "../../../server/assistant-files";
import { createPlace } from "../../support/process";
import { useButler } from "../../support/server";

const place = createPlace();
const butler = useButler({ env: { BUTLER_HOME: place.home } });
afterAll(() => place.close());
afterEach(() => butler.db.query("delete from routes; delete from assistants"));

const legal = { name: "legal", description: "Reads contracts." };
const routed = async () =>
  (await butler.get("/routes")).items.map(({ scope, assistant }) => `${scope} ${assistant}`).toSorted();

test("no key is stored under an empty master.key", async () => {
  const file = path.join(place.home, "master.key");
  const provider = { name: "mine", kind: "openai-compatible", baseUrl: butler.model.url, apiKey: "sk-1" };
  mkdirSync(place.home, { recursive: true });
  writeFileSync(file, "\n");

  expect((await butler.request("POST", "/providers", provider)).body).toMatchObject({
    code: "wrong_master_key",
    detail: expect.stringContaining("is empty"),
  });

  rmSync(file);
  expect(await butler.post("/providers", provider)).toMatchObject({ hasKey: true });
});

test("a route goes with the last assistant of its name", async () => {
  await butler.post("/assistants", { ...legal, scope: "system" });
  await butler.post("/assistants", legal);
  await butler.request("PATCH", "/assistants/code", { prompt: "Changed" });
  for (const [scope, assistant] of [
    ["user", "legal"],
    ["system", "legal"],
    ["system", "code"],
  ])
    await butler.post("/routes", { scope, assistant, model: "openai/a" });

  await butler.request("DELETE", "/assistants/code");
  await butler.request("DELETE", "/assistants/legal");
  expect(await routed()).toEqual(["system code", "system legal", "user legal"]);

  await butler.request("DELETE", "/assistants/legal");
  expect(await routed()).toEqual(["system code"]);
});

test("a system route can't name an admin's private assistant", async () => {
  await butler.post("/assistants", legal);
  const route = { scope: "system", assistant: "legal", model: "openai/a" };

  expect(await butler.request("POST", "/routes", route)).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining("not a shared assistant") },
  });
});

test("a file can't give both a tier and a model", () => {
  const text = "---\ndescription: x\ntier: strong\nmodel: openai/a\n---\n";
  expect(() => parseAssistantFile("chef.md", Buffer.from(text))).toThrow("either tier or model");
});

test.each([
  ["0000-01-01", 400],
  ["9999-12-31T23:00:00-08:00", 400],
  ["2026-01-01T00:00:00+23:00", 200],
])("a replay since %s gets %d", async (since, status) => {
  expect((await butler.request("POST", "/tasks/replay", { since, dryRun: true })).status).toBe(status);
});

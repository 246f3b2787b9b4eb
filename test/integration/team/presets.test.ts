import { presetsOnCall } from "../../../domain/models/presets";
import { parseSettings } from "../../../domain/settings";
import { ask, say, startModel } from "../../support/model";
import { useButler } from "../../support/server";
import { until } from "../../support/wait";

const find = (name, env) => presetsOnCall(parseSettings({}, env).env).find((each) => each.name === name);

test.each([
  [undefined, "http://localhost:11434/v1"],
  ["box", "http://box:11434/v1"],
  ["box:80", "http://box:80/v1"],
  [":9000", "http://127.0.0.1:9000/v1"],
  ["0.0.0.0", "http://127.0.0.1:11434/v1"],
  ['"0.0.0.0:9000"', "http://127.0.0.1:9000/v1"],
  ["::", "http://[::1]:11434/v1"],
  ["[::1]:9000", "http://[::1]:9000/v1"],
  ["box/ollama", "http://box:11434/ollama/v1"],
  ["https://box/", "https://box/v1"],
  ["http://box:1/v1/", "http://box:1/v1"],
  ["not a host", undefined],
])("OLLAMA_HOST=%s leads to %s", (OLLAMA_HOST, url) => {
  expect(find("ollama", { OLLAMA_HOST })?.baseUrl).toBe(url);
});

test("a hosted preset needs its key, and a local one only an address", () => {
  expect(find("gemini", {})).toBeUndefined();
  expect(find("gemini", { GEMINI_API_KEY: "k" })).toMatchObject({ kind: "gemini", apiKey: "k" });
  expect(find("llamacpp", { LLAMACPP_BASE_URL: "http://box:1" })?.baseUrl).toBe("http://box:1/v1");
});

describe("a server with no provider set up", () => {
  const none = { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined };
  const butler = useButler({ env: none });
  const restart = (env) => butler.restart({ env: { ...none, ...env } });

  test("a key meant for another program changes nothing until its preset is named", async () => {
    await restart({
      GROQ_API_KEY: "gsk",
      GROQ_BASE_URL: butler.model.url,
      XAI_BASE_URL: "?",
      OLLAMA_HOST: "? ?",
    });
    butler.model.play(() => say("Real"));

    expect((await butler.run("Go")).output).toContain("This is a demo");
    expect((await butler.get("/providers")).items).toEqual([]);
    expect((await butler.request("GET", "/providers/groq")).status).toBe(404);

    expect((await butler.run({ input: "Go", model: "groq/llama" })).output).toBe("Real");
    expect(butler.model.calls[0]!.headers.authorization).toBe("Bearer gsk");
    for (const [model, advice] of [
      ["xai/grok", "Set XAI_API_KEY"],
      ["ollama/qwen3", "Correct the address in OLLAMA_HOST"],
    ])
      expect((await butler.request("POST", "/tasks", { input: "Go", model })).body.detail).toContain(advice);

    // Once a route names it, the demo no longer stands in for the other tier.
    await butler.post("/routes", { tier: "strong", model: "groq/llama" });
    expect((await butler.get("/providers")).items).toMatchObject([{ name: "groq", source: "environment" }]);
    expect((await butler.run("Go")).error?.code).toBe("no_provider");
    await butler.db.query("delete from routes");
  });

  test("BUTLER_MODEL alone reaches a local server, and its faults say what to do", async () => {
    const ollama = await startModel({
      butler: [
        say("Local"),
        { status: 404, error: { type: "not_found_error", message: "model 'qwen3' not found" } },
        ask("Where?"),
      ],
    });
    await restart({ BUTLER_MODEL: "ollama/qwen3", OLLAMA_HOST: new URL(ollama.url).host });

    expect((await butler.run("Go")).output).toBe("Local");
    expect((await butler.run("Go")).error?.message).toContain("`ollama pull qwen3`");

    // A server that goes away in mid-task is waited for.
    const { id, sessionId } = await butler.run("Go");
    await ollama.close();
    await butler.start({ input: "Here", sessionId });
    const task = await until(async () => {
      const now = await butler.get(`/tasks/${id}`);
      return (now.status === "failed" || now.usage.modelCalls >= 3) && now;
    });
    expect(task.status).toBe("running");
    await butler.post(`/tasks/${id}/cancel`);

    expect((await butler.run("Go")).error).toMatchObject({
      code: "provider_down",
      message: expect.stringMatching(/not running at http:.*`ollama serve`.*OLLAMA_HOST/),
    });
  });
});

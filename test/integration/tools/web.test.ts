import { call, delegate, say, together } from "../../support/model";
import { startProvider, stream } from "../../support/providers/provider";
import { sse } from "../../support/providers/streams";
import { useButler } from "../../support/server";
import { anthropicSearch, SOURCE, startSite } from "../../support/web";

const butler = useButler({ toml: { web: { allowAddresses: ["127.0.0.1"] } } });

test("an agent gets a page, a sum, or the reason why not, and the task goes on", async () => {
  const site = await startSite((_, response) => response.end("Open daily."));
  const fetchUrl = (url: string) => call("fetch_url", { url });
  const sum = (expression: string) => call("calculate", { expression });
  butler.model.play({
    butler: [
      together(fetchUrl(site.url), fetchUrl(`http://[::1]:${site.port}`), sum("0.1+0.2"), sum("1/0")),
      say("Done."),
    ],
  });
  const task = await butler.run("Go").finally(site.close);

  expect(task.output).toBe("Done.");
  expect(butler.model.calls[1]!.news).toEqual([
    `URL: ${site.url}/\n\nOpen daily.`,
    expect.stringMatching(/^Error: .*loopback.*allowAddresses/),
    "0.3",
    "Error: It divides by zero.",
  ]);
});

test("research's searches are reserved before the call and are in the task's cost", async () => {
  const { server, requests } = await startProvider("anthropic", stream(sse(anthropicSearch())));
  const baseUrl = `http://127.0.0.1:${server.address().port}`;
  await butler.post("/providers", { name: "acme", kind: "anthropic", apiKey: "sk-test", baseUrl });
  await butler.post("/routes", { assistant: "research", model: "acme/m-1" });
  butler.model.play({
    butler: ({ turn, news }) => (turn === 1 ? delegate("research", "Hours?") : say(news[0]!)),
  });

  const task = await butler.run("Go");
  expect(task.output).toContain(SOURCE.url);
  expect(task.usage.costUsd).toBeCloseTo(2 * 0.0003 + 0.01, 10);

  // Enough for the call itself, and not for its three searches.
  const poor = await butler.run({ input: "Go", limits: { maxCostUsd: 0.029 } });
  expect([await butler.refusals(poor.id), requests.length]).toEqual([["cost"], 1]);
});

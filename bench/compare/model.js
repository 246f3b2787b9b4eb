// The one model server. A request's text holds `TASK#id#delayMs#shape`, and it counts the calls of each id.
const { createServer } = require("node:http");
const { json } = require("node:stream/consumers");
const { setTimeout: sleep } = require("node:timers/promises");

const counts = new Map();
const call = (name, args, index) => ({
  index,
  id: `call_${index}`,
  function: { name, arguments: JSON.stringify(args) },
});

function replyTo(messages, tag, shape) {
  const isFirstTurn = messages[0].content.startsWith("You are the Butler") && messages.at(-1).role === "user";
  if (!isFirstTurn || shape === "answer") return { content: "A finding. ".repeat(20) };
  if (shape === "ask") return { tool_calls: [call("ask_user", { question: "Which?" }, 0)] };
  return {
    tool_calls: ["research", "code", "project"].map((assistant, index) =>
      call("delegate_to_assistant", { assistant, instruction: tag }, index),
    ),
  };
}

async function serve(request, response) {
  if (request.method === "GET") {
    response.end(JSON.stringify([...counts]));
    return counts.clear();
  }
  const { messages } = await json(request);
  const [tag, id, delayMs, shape] = /TASK#(\w+)#(\d+)#(\w+)/.exec(
    messages.findLast(({ role }) => role === "user").content,
  );
  counts.set(id, (counts.get(id) ?? 0) + 1);
  if (delayMs > 0) await sleep(Number(delayMs));
  const delta = replyTo(messages, tag, shape);
  const chunk = {
    choices: [{ index: 0, delta, finish_reason: delta.content ? "stop" : "tool_calls" }],
    usage: { prompt_tokens: 500, completion_tokens: 50 },
  };
  response
    .writeHead(200, { "content-type": "text/event-stream" })
    .end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
}

const server = createServer((request, response) => void serve(request, response));
server.keepAliveTimeout = 600_000;
server.listen(0, "127.0.0.1", () => console.log(`API http://127.0.0.1:${server.address().port}`));

// Butler's shape on Temporal and nothing else: a workflow, a child for each assistant, an activity for each call.
const { executeChild, proxyActivities } = require("@temporalio/workflow");

const { butler, assist } = proxyActivities({ startToCloseTimeout: "1 minute" });

exports.assistant = (toolCall) => assist(toolCall);

exports.task = async (input) => {
  const messages = [{ role: "user", content: input }];
  const plan = await butler(messages);
  const results = await Promise.all(
    plan.tool_calls.map((call) => executeChild("assistant", { args: [call] })),
  );
  return (await butler([...messages, plan, ...results])).content;
};

// Butler's shape on Temporal and nothing else: a workflow, a child for each assistant, an activity for each call.
const { executeChild, proxyActivities } = require("@temporalio/workflow");
const { converse } = require("./converse");

const { butler, assist } = proxyActivities({ startToCloseTimeout: "1 minute" });

exports.assistant = (toolCall) => assist(toolCall);

exports.task = (input) => converse(input, butler, (call) => executeChild("assistant", { args: [call] }));

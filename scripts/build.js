const { prepare } = require("./prepare");

void prepare({ rebuild: true });

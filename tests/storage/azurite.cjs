// Node answers "100 Continue" even to a request with no body, and the real answer follows at once. If Azure's client
// gets both in one read it drops the second, and waits for the connection to close. So no such request gets the first.
const { prototype } = require("http").ServerResponse;
const writeContinue = prototype.writeContinue;

prototype.writeContinue = function (callback) {
  if (this.req.headers["content-length"] !== "0") writeContinue.call(this, callback);
};

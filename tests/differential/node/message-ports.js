const { port1, port2 } = new MessageChannel();
const sent = { list: [1] };
port1.postMessage(sent);
sent.list.push(2);
port1.onmessage = ({ data }) => {
  console.log("reply", data);
  port1.close();
};
port2.on("message", (data) => port2.postMessage(new Map([["got", data]])));
port2.on("close", () => console.log("closed"));
console.log(port1 instanceof MessagePort, require("worker_threads").MessageChannel === MessageChannel);

let count = 0;
const every = setInterval(() => {
  console.log(++count);
  if (count === 3) clearInterval(every);
}, 2);
clearTimeout(setTimeout(() => console.log("never"), 1));
require("timers/promises").setTimeout(150, "slept").then(console.log);

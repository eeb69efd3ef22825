import sys

import matplotlib.pyplot as plt
import numpy as np

hours = np.linspace(0, 24, 200 * int(sys.argv[1]))
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
left.plot(hours, np.sin(hours / 2), label="tide")
left.legend()
left.set_title(r"Height, $\sqrt{h^2}$")
right.bar(["north", "south", "east"], [3, 5, 2])
figure.savefig("tide.png")
print("done")

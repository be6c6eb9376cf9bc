lessons: [02, 04]
parameters: {size: class}
grid: {seed: [0, 1, 2], learning_rate: [1e-3, 3e-3]}

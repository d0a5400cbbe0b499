model: medium

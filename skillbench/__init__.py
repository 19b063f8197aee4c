"""SkillBench: environments, reference agents and protocols for skill learning."""

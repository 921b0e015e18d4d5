<author lang="en">
	<documents>
		<document><![CDATA[Some win for Mayo today lads, the GAA never lets you rest]]></document>
		<document><![CDATA[Fair play to the ref, only missed about forty frees]]></document>
		<document><![CDATA[Pints in Cork after the hurling. Who's around?]]></document>
		<document><![CDATA[That Munster pack is savage altogether #rugby]]></document>
		<document><![CDATA[RTE panel talking pure nonsense again]]></document>
		<document><![CDATA[The wife says no more golf until the shed is painted. Feck.]]></document>
		<document><![CDATA[Ah here, the Dublin bus app is some yoke]]></document>
	</documents>
</author>
